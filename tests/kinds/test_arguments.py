import httpx
import pytest

import steadybeat
from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.model.schemas import load_job, load_submission
from steadybeat_executor.catalog import load_handlers
from steadybeat_executor.kinds.allowed_hosts import AllowedHosts
from steadybeat_executor.options import WorkerOptions

URL = "https://example.test/"


@pytest.mark.parametrize(
    ("handler", "args", "field"),
    [
        ("command", None, "args.command"),
        ("command", ["ls"], "args"),
        ("command", {"command": " "}, "args.command"),
        ("command", {"command": []}, "args.command"),
        ("command", {"command": ["ls", None]}, "args.command"),
        ("command", {"command": "a\0b"}, "args.command"),
        ("command", {"command": ["ls"], "shell": "/bin/bash"}, "args.shell"),
        ("command", {"command": "ls", "env": {"A": True}}, "args.env"),
        ("command", {"command": "ls", "env": {"A=1": "x"}}, "args.env"),
        ("command", {"command": "ls", "expect": [256]}, "args.expect"),
        ("command", {"command": "ls", "expect": []}, "args.expect"),
        ("command", {"command": "ls", "dir": "/"}, "args.dir"),
        ("http", {}, "args.url"),
        ("http", {"url": "ftp://example.test"}, "args.url"),
        ("http", {"url": "http://example.test:99999"}, "args.url"),
        ("http", {"url": "http://[example"}, "args.url"),
        ("http", {"url": URL, "method": "FETCH"}, "args.method"),
        ("http", {"url": URL, "headers": {"A": "b\r\nC: d"}}, "args.headers"),
        ("http", {"url": URL, "headers": {"Host": "other.test"}}, "args.headers"),
        ("http", {"url": URL, "body": "", "json": {}}, "args.json"),
        ("http", {"url": URL, "body": {"a": 1}}, "args.body"),
        ("http", {"url": URL, "timeout": 0}, "args.timeout"),
    ],
)
def test_bad_arguments_are_refused_on_saving(handler, args, field):
    for load, raw in ((load_job, {"name": "j"}), (load_submission, {})):
        with pytest.raises(Invalid) as refusal:
            load(raw | {"handler": handler, "args": args})
        assert refusal.value.field == field


@pytest.mark.parametrize("decorator", [steadybeat.handler, steadybeat.job])
@pytest.mark.parametrize("name", ["command", "http"])
def test_built_in_names_are_reserved(decorator, name):
    with pytest.raises(SteadybeatError, match="is a built-in handler"):
        decorator(name)(lambda: None)


def test_built_in_handlers_are_off_until_allowed():
    def offered(**options):
        return load_handlers(WorkerOptions(**options)).keys() & {"command", "http"}

    assert offered() == set()
    assert offered(allow_commands=True) == {"command"}
    assert offered(allow_http=("a.test",)) == {"http"}


@pytest.mark.parametrize(
    ("rule", "url", "admitted"),
    [
        ("a.test", "https://A.test.:8443/x", True),
        ("a.test", "https://b.a.test", False),
        ("a.test", "https://a.test@b.test", False),
        ("a.test", "ftp://a.test", False),
        ("a.test:443", "https://a.test", True),
        ("a.test:443", "http://a.test", False),
        ("*.a.test", "http://c.b.a.test", True),
        ("*.a.test", "http://a.test", False),
        ("*.a.test", "http://ba.test", False),
        ("[::1]:80", "http://[::1]", True),
        ("bücher.test", "http://xn--bcher-kva.test", True),
    ],
)
def test_allowed_hosts(rule, url, admitted):
    assert AllowedHosts([rule]).admit(httpx.URL(url)) is admitted


@pytest.mark.parametrize("rule", ["", "*", "https://a.test", "a.test/path", "a.test:0", "a.test,b.test", "a.*.test"])
def test_a_rule_that_is_no_host_is_refused(rule):
    with pytest.raises(SteadybeatError, match="is not a host"):
        AllowedHosts([rule])
