from contextlib import ExitStack

import pytest

from tests.faults.proxy import Proxy


@pytest.fixture
def via_proxy(cluster, postgres, redis):
    """Returns a proxy, and the environment that sends a service of `cluster` through it."""
    with ExitStack() as stack:

        def make(kind="database"):
            setting = f"STEADYBEAT_{kind.upper()}_URL"
            proxy = stack.enter_context(Proxy(postgres if kind == "database" else redis))
            return proxy, {setting: proxy.url(cluster.environment[setting])}

        yield make
