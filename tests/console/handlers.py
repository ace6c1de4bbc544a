import steadybeat
from tests.handlers import hold


@steadybeat.handler("fails_once")
def fails_once(text, big):
    """Prints, waits for a file, and fails the first time."""
    print(text, big)
    hold("go")
    if steadybeat.current_run().attempt == 1:
        raise ValueError(text)
