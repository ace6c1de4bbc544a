"""The handlers that this worker may run: only what its `--app` modules register."""

import importlib
import sys
from pathlib import Path

from steadybeat.handlers import HANDLERS, Handler
from steadybeat.model.errors import SteadybeatError
from steadybeat_executor.options import WorkerOptions


def load_handlers(options: WorkerOptions) -> dict[str, Handler]:
    sys.path.insert(0, str(Path.cwd()))
    for name in options.apps:
        try:
            importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
            raise SteadybeatError(
                f"--app {name}: no such module in {Path.cwd()}; give a name as for `import`"
            ) from None
    return dict(HANDLERS)
