from typing import Any

from steadybeat.context import Fail
from steadybeat.model.built_in import load_arguments
from steadybeat.model.errors import Invalid


def checked(handler: str, positional: tuple[Any, ...], named: dict[str, Any]) -> dict[str, Any]:
    """A manual trigger can replace the arguments that were checked on saving. No retry would mend bad ones."""
    try:
        return load_arguments(handler, list(positional) or named)
    except Invalid as error:
        raise Fail(str(error)) from None
