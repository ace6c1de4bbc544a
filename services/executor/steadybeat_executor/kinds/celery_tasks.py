"""The tasks of the user's own Celery app, as handlers. Steadybeat is their only retry layer."""

import inspect
import socket
import time
import uuid
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

import structlog
from billiard.einfo import ExceptionInfo
from celery import Celery, _state, exceptions, signals, states
from celery.utils.time import maybe_make_aware

from steadybeat.context import Fail, Retry, Skip, current_run
from steadybeat.handlers import Handler
from steadybeat.model.built_in import BUILT_IN
from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.model.fields import check_name
from steadybeat_executor.apps import import_app, loading
from steadybeat_executor.options import WorkerOptions

log = structlog.get_logger()


def offer(options: WorkerOptions) -> Iterator[Handler]:
    for name in options.apps:
        for app in _celery_apps(name):
            with loading(name):
                app.set_current()  # Where a `shared_task` sends its `.delay()`.
                app.set_default()
                app.loader.import_default_modules()
                app.finalize(auto=True)
            yield from (_handler(task) for task in app.tasks.values() if _is_offered(task.name))


def _celery_apps(name: str) -> list[Any]:
    module, attribute = import_app(name), name.partition(":")[2]
    if attribute:
        if not isinstance(app := getattr(module, attribute, None), Celery):
            raise SteadybeatError(f"--app {name}: {attribute} is not a Celery app; name one, or give the module alone")
        return [app]
    # By type, since `isinstance` would wake lazy objects.
    found = [value for value in vars(module).values() if issubclass(type(value), Celery)]
    imported_on_the_way = _state._tls.current_app
    return found or ([imported_on_the_way] if imported_on_the_way else [])


def _is_offered(name: str) -> bool:
    try:
        if check_name(name, "its name") in BUILT_IN:
            raise Invalid("its name", "belongs to a built-in handler; rename it")
    except Invalid as error:
        log.warning(f"the Celery task {name!r} is not offered: {error}")
        return False
    return not name.startswith("celery.")


def _handler(task: Any) -> Handler:
    def run(*args: Any, **kwargs: Any) -> Any:
        return _run(task, args, kwargs)

    run.__doc__ = inspect.getdoc(task.run) if task.__doc__ else None
    task.retry = partial(_retry, task)
    return Handler(task.name, run, is_async=False)


def _retry(
    task: Any, /, args: Any = None, kwargs: Any = None, exc: Any = None, throw: bool = True, *rest: Any, **options: Any
) -> Any:
    """Celery's own, which publishes nothing for an eager request. The wish is noted, in case it is not raised."""
    request, retry = task.request, partial(type(task).retry, task, args, kwargs, exc)
    wishes = getattr(request, "steadybeat_retries", None)
    if wishes is None:
        return retry(throw, *rest, **options)
    request.is_eager = True
    try:
        wishes.append(retry(False, *rest, **options))
    finally:
        request.is_eager = False
    if throw:
        raise wishes[-1]
    return wishes[-1]


def _run(task: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    run = current_run()
    task_id = str(uuid.uuid5(uuid.NAMESPACE_OID, run.idempotency_key))
    task.push_request(
        id=task_id,
        root_id=task_id,
        task=task.name,
        args=args,
        kwargs=kwargs,
        retries=run.attempt - 1,
        hostname=socket.gethostname(),
        called_directly=False,
        delivery_info={},
        headers={},
        steadybeat_retries=[],
    )
    _state._task_stack.push(task)
    try:
        return _run_with_hooks(task, task_id, args, kwargs)
    except exceptions.Ignore:
        raise Skip("the task raised Ignore") from None
    except exceptions.Reject as error:
        raise Fail(f"the task raised Reject: {error.reason}") from error
    except exceptions.Retry as wish:
        if wish.sig and (tuple(wish.sig.args), wish.sig.kwargs) != (args, kwargs):
            raise Fail("the task asked for a retry with other arguments, but a run keeps its own") from wish.exc
        raise Retry(repr(wish.exc) if wish.exc else "the task asked for a retry", _seconds(wish.when)) from wish.exc
    finally:
        _state._task_stack.pop()
        task.pop_request()


def _run_with_hooks(task: Any, task_id: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """As a Celery worker calls them. Celery's tracer would also store results, and swallow the exception."""
    call = {"task_id": task_id, "args": args, "kwargs": kwargs}
    state, value = states.FAILURE, None
    signals.task_prerun.send(sender=task, task=task, **call)
    try:
        task.before_start(task_id, args, kwargs)
        value = task(*args, **kwargs)
        if wishes := task.request.steadybeat_retries:
            raise wishes[-1]
    except (exceptions.Ignore, exceptions.Reject, Skip):
        state = states.IGNORED
        raise
    except (exceptions.Retry, Retry) as wish:
        state, info = states.RETRY, ExceptionInfo()
        task.on_retry(getattr(wish, "exc", wish), task_id, args, kwargs, info)
        signals.task_retry.send(sender=task, request=task.request, reason=wish, einfo=info)
        raise
    except Exception as error:
        value, info = error, ExceptionInfo()
        task.on_failure(error, task_id, args, kwargs, info)
        signals.task_failure.send(sender=task, exception=error, traceback=error.__traceback__, einfo=info, **call)
        task.after_return(state, error, task_id, args, kwargs, info)
        raise
    else:
        state = states.SUCCESS
        task.on_success(value, task_id, args, kwargs)
        signals.task_success.send(sender=task, result=value)
        task.after_return(state, value, task_id, args, kwargs, None)
        return value
    finally:
        signals.task_postrun.send(sender=task, task=task, retval=value, state=state, **call)


def _seconds(when: datetime | float | None) -> float | None:
    if isinstance(when, datetime):
        return max(0.0, float(maybe_make_aware(when).timestamp()) - time.time())
    return None if when is None else max(0, when)
