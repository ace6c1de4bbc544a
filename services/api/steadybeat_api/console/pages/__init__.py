"""One module for each page, or for a few that belong together. Importing one registers it."""

from steadybeat_api.console.frame import console
from steadybeat_api.console.pages import dead_letters, job_editor, jobs, lists, overview, reference, runs, sign_in

__all__ = ["console", "dead_letters", "job_editor", "jobs", "lists", "overview", "reference", "runs", "sign_in"]
