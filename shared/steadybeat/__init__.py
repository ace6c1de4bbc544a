"""What job authors import. It loads neither Celery, Flask nor SQLAlchemy."""

from steadybeat.context import Fail, Retry, Run, Skip, Stopped, current_run
from steadybeat.handlers import handler, job

__all__ = ["Fail", "Retry", "Run", "Skip", "Stopped", "current_run", "handler", "job"]
