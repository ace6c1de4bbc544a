"""Importing the user's `--app` modules, with one clear line if that fails."""

import importlib.util
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import steadybeat
from steadybeat.model.errors import SteadybeatError
from steadybeat.model.sanitiser import Sanitiser

_NOT_THE_USERS = (
    "<",
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib")),
    *(str(Path(file).parent) for file in (__file__, steadybeat.__file__)),
)


def import_app(name: str) -> ModuleType:
    """As for `celery -A`, a package stands for its `celery` module too."""
    module = name.partition(":")[0]
    with loading(name):
        try:
            imported = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            raise SteadybeatError(f"no such module in {Path.cwd()}; give a name as for `import`") from None
        if module == name and hasattr(imported, "__path__") and importlib.util.find_spec(f"{name}.celery"):
            return importlib.import_module(f"{name}.celery")
        return imported


@contextmanager
def loading(name: str, option: str = "--app") -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if not frame.filename.startswith(_NOT_THE_USERS)]
        place = f" (at {own[-1].filename}:{own[-1].lineno})" if own else ""
        problem = str(error) if isinstance(error, SteadybeatError) else f"{type(error).__name__}: {error}"
        raise SteadybeatError(f"{option} {name}: {' '.join(Sanitiser().trace(problem).split())}{place}") from None
