"""No sentence or code lacks its translation, and no translation outlives its sentence."""

import ast
import re
from pathlib import Path
from typing import get_args

from jinja2 import Environment, nodes
from jinja2.ext import extract_from_ast

from steadybeat.model.alerts.kinds import AlertKind
from steadybeat.model.endings import Outcome
from steadybeat.model.policy import Concurrency, Misfire
from steadybeat.model.pool_schema import PoolSchema
from steadybeat.model.roles import ROLES
from steadybeat.model.schemas import JobSchema
from steadybeat.model.states import JobState, Kind, Reason, State, Trigger
from steadybeat.model.why.answers import WORDINGS
from steadybeat_api import console
from steadybeat_api.console.language import catalogue
from tests.cluster import ROOT

FOLDER = Path(console.__file__).parent
TEMPLATES = {path: Environment().parse(path.read_text("utf-8")) for path in FOLDER.rglob("*.html")}


def sentences():
    for template in TEMPLATES.values():
        for _, _, found in extract_from_ast(template, ["_"]):
            yield found if isinstance(found, str) else found[0]
    for path in FOLDER.rglob("*.py"):
        calls = (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))
        yield from (call.args[0].value for call in calls if getattr(call.func, "id", "") == "_")
    yield from (text for wording in WORDINGS.values() for text in (wording.answer, wording.fix) if text)


def codes(*classes):
    return {code for each in classes for name, code in vars(each).items() if name.isupper() and isinstance(code, str)}


def test_the_catalogue_has_exactly_the_sentences_in_use():
    assert set(sentences()) ^ catalogue("zh").keys() == set(), "add these to console/zh.yaml, or remove them from it"


def test_translations_keep_their_placeholders_and_commands():
    for english, chinese in catalogue("zh").items():
        assert sorted(re.findall(r"`.*?`|{.*?}", english)) == sorted(re.findall(r"`.*?`|{.*?}", chinese))


def test_every_code_has_its_words():
    sources = "".join(path.read_text("utf-8") for top in ("shared", "services") for path in (ROOT / top).rglob("*.py"))
    wanted = {
        "state": codes(State, JobState, Outcome),
        "reason": codes(Reason),
        "trigger": codes(Trigger),
        "kind": codes(Kind),
        "alert": codes(AlertKind),
        "role": set(ROLES),
        "choice": {*get_args(Concurrency), *get_args(Misfire)},
        "field": {*JobSchema().fields, *PoolSchema().fields} - {"paused"},
        "event": set(re.findall(r'events\.event\(\s*"(\w+)"', sources)),
    }
    words = catalogue("words")
    assert {(group, code) for group in wanted for code in wanted[group] - words[group].keys()} == set()
    assert all(len(names) == 2 and not names[1].isascii() for group in words.values() for names in group.values())


def test_no_template_holds_words_that_bypass_the_catalogue():
    for path, template in TEMPLATES.items():
        text = " ".join(part.data for part in template.find_all(nodes.TemplateData))
        text = re.sub(r"<(code|kbd)>.*?</\1>|<[^>]*>", " ", text)
        assert set(re.findall(r"[A-Za-z]{2,}", text)) <= {"Steadybeat", "Flower"}, path
