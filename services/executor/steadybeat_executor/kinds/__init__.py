"""Handlers that are not decorated functions. A kind says which it offers, given the worker's options."""

from steadybeat_executor.kinds import celery_tasks, command, http, release_checks

BUILT_IN_KINDS = (command.offer, http.offer)
APP_KINDS = (celery_tasks.offer, release_checks.offer)
"""These run the user's own code, so they are asked once the `--app` modules are imported."""
