"""The handlers that this worker may run: what its `--app` modules register, and the kinds it was told to allow."""

import sys
from pathlib import Path

from steadybeat.handlers import HANDLERS, Handler
from steadybeat_executor import django_project
from steadybeat_executor.apps import import_app
from steadybeat_executor.kinds import APP_KINDS, BUILT_IN_KINDS
from steadybeat_executor.options import WorkerOptions


def load_handlers(options: WorkerOptions) -> dict[str, Handler]:
    built_in = {handler.name: handler for offer in BUILT_IN_KINDS for handler in offer(options)}
    return _users_handlers(options) | built_in


def _users_handlers(options: WorkerOptions) -> dict[str, Handler]:
    sys.path.insert(0, str(Path.cwd()))
    for name in options.apps:
        django_project.set_up()  # Each time, since a `proj/celery.py` names the settings as it is imported.
        import_app(name)
    handlers = {handler.name: handler for offer in APP_KINDS for handler in offer(options)}
    if not django_project.set_up():
        return handlers | HANDLERS
    django_project.close_before_fork()
    return {name: django_project.as_a_request(handler) for name, handler in (handlers | HANDLERS).items()}
