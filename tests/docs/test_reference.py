"""The reference pages and the code name the same things."""

import inspect
import re
from collections import defaultdict
from dataclasses import asdict

import pytest

import steadybeat
from steadybeat.model import limits
from steadybeat.model.policy import Policy
from steadybeat.model.schemas import JobSchema, max_retries
from steadybeat.model.states import STATES
from steadybeat.testing import Trial
from steadybeat_api.problems import CODES
from steadybeat_api.resources import ROUTES
from steadybeat_cli.main import COMMANDS
from tests.cluster import ROOT
from tests.docs import commands
from tests.docs.commands import LEAVES, SERVICES, options
from tests.docs.pages import PAGES, page_id, prose, rows, spans
from tests.testing.handlers import coroutine

SOURCE = "\n".join(path.read_text() for top in ("shared", "services", "cli") for path in (ROOT / top).rglob("*.py"))
VARIABLE = re.compile(r"\bSTEADYBEAT_[A-Z_]*[A-Z]")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")
CALL = re.compile(r"(GET|PUT|POST|DELETE) (?:/api/v1)?(/[\w/{}.-]*)")
CALLS = {CALL.match(f"{route.method} {route.path}".replace("{run_id}", "{id}")).groups() for route in ROUTES}


def column(index, page_name, *headings):
    return {span for row in rows(page_name, *headings) for span in spans(row[index])}


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_every_variable_is_listed():
    named = set(VARIABLE.findall(SOURCE))
    listed = column(0, "settings.md", "Variable")
    assert {name.removesuffix("_FILE") for name in listed} == named


def test_the_defaults_of_variables(monkeypatch):
    monkeypatch.delenv("STEADYBEAT_MAX_RETRIES", raising=False)
    read = re.findall(r'\("(STEADYBEAT_\w+)", (?:.*default="|(?=\d))(\w+)', SOURCE)
    defaults = {name: value.replace("_", "") for name, value in read}
    defaults |= {"STEADYBEAT_API_RATE": str(limits.CALLS_A_SECOND), "STEADYBEAT_MAX_RETRIES": str(max_retries())}
    listed = {spans(row[0])[0]: row[1].strip("`") for row in rows("settings.md", "Variable", "Default")}
    assert {name: value for name, value in listed.items() if value not in ("required", "none", "a new password")} == (
        defaults
    )


def test_service_flags_with_their_defaults_and_limits():
    listed = {
        (service, FLAG.search(flag)[0]): (default.strip("`"), limit)
        for flag, services, default, limit, _ in rows("settings.md", "Flag")
        for service in spans(services)
    }

    def described(option):
        default = option.to_info_dict()["default"]
        in_words = re.search(r"\[default: (the .*)\]", option.help or "")
        unset = "off" if option.is_flag else in_words[1] if in_words else "none"
        limit = f"{option.type.min:,.0f} to {option.type.max:,.0f}" if hasattr(option.type, "max") else ""
        return str(default or unset), limit

    assert listed == {(name, flag): described(it) for name in SERVICES for flag, it in options(name).items()}


def test_every_command_is_listed_with_its_flags():
    listed = defaultdict(set)
    for synopsis in column(0, "cli.md", "Command"):
        listed[commands.find(synopsis.split())[0]].update(FLAG.findall(synopsis))
    starting = prose(ROOT / "docs/cli.md").partition("## Starting runs")[2].partition("\n## ")[0]
    introduction, _, table = starting.partition("|")
    for synopsis in spans(table):
        listed[commands.find(synopsis.split())[0]].update(FLAG.findall(introduction))
    assert listed == {path: set() if path in SERVICES else options(path).keys() - {"--json"} for path in LEAVES}
    without_json = {path.split()[0] for path in LEAVES if "--json" not in options(path)}
    assert without_json == {*SERVICES, "migrate", "health", "import", "console"}


def test_every_call_is_listed():
    found = map(CALL.match, spans(prose(ROOT / "docs/api.md")))
    assert {call.groups() for call in found if call} == CALLS
    assert column(1, "api.md", None, "Client") == public(steadybeat.Client) - {"close", "request"}


def test_every_error_is_listed():
    listed = list(rows("api.md", "Status"))
    assert {int(status): spans(row[1])[0] for row in listed for status in row[0].split(",")} == CODES
    assert {spans(row[2])[0] for row in listed} <= set(steadybeat.__all__)


def test_every_field_of_a_job_is_listed_with_its_default():
    assert column(0, "job-files.md", "Field") == JobSchema().by_outside_name.keys()
    defaults = asdict(Policy()) | {"backoff": Policy().backoff.delay}
    for fields, default, _ in rows("job-files.md", "Field"):
        for field in spans(fields):
            if defaults.get(field) is not None:
                assert str(defaults[field]).lower() in re.findall(r"\w+", default), field


def test_the_python_interfaces_are_listed():
    def names(page_name, heading):
        return {span.partition("(")[0] for span in column(0, page_name, heading)}

    assert names("concepts.md", "State") == set(STATES)
    assert names("handlers.md", "Member") == public(steadybeat.Run)
    keywords = {name for name, it in inspect.signature(Trial).parameters.items() if it.kind == it.KEYWORD_ONLY}
    assert names("testing.md", "Keyword") - {"retries=1"} == keywords
    assert names("testing.md", "Method") | names("testing.md", "Attribute") == public(Trial(coroutine))


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_what_a_page_mentions_exists(page):
    known = column(0, "settings.md", "Variable") | set(VARIABLE.findall((ROOT / "docker-compose.yml").read_text()))
    assert set(VARIABLE.findall(page.read_text())) <= known
    for span in spans(prose(page)):
        if call := CALL.match(span):
            assert call.groups() in CALLS, span
        elif re.match(r"steadybeat [a-z]", span) and "_" not in (words := span.split()[1:])[0]:  # Not a trace's span.
            assert words[0] in COMMANDS, span
            path = commands.find(words)[0]
            assert set(FLAG.findall(span)) <= {"--help", *(options(path) if path in LEAVES else ())}, span
