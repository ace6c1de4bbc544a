"""Good input with pieces swapped for awkward ones. Each parser must give a usable result or a clear refusal.

For a long run: FUZZ_EXAMPLES=20000 pytest --timeout 0 tests/fuzz/test_parsers.py
"""

import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.schedules import normalise
from steadybeat.model.schedules.preview import preview
from steadybeat.model.schemas import load_job, load_submission
from steadybeat_cli.jobfile import read_job_file
from steadybeat_cli.work_file import work_file
from tests.importers.running import run_import

thorough = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "150")))
AWKWARD = [
    *"\n\t -:,;*?/#%@&<>=~!|[]{}'\"\\LW0²٣\x1c\x85\xa0\u2028\ufeff😀",
    *("", "", "-1", "1e999", "9" * 5_000, "x" * 300, "null", "no", "[]", "{}", "[[a]]", "*safe", "<<", "\n---\n"),
]
CRONS = [
    "*/5 1-3,7 * JAN-MAR MON",
    "0 15 10 L-2 * ? 2030/2",
    "0 0 9 ? * 6#3",
    "0 0 2 15W 2 ?",
    "0 0 0 ? * 5L",
    "@daily",
]
CRONTAB = """\
SHELL="/bin/bash"
CRON_TZ=Europe/Berlin
RANDOM_DELAY=5
30 2 * * 1-5 root cd /srv && ./backup.sh +\\%F %input
@daily nobody sync
"""
XXL_JOB = """\
id,schedule_type,schedule_conf,executor_handler,executor_param,executor_timeout,glue_type
1,CRON,0 0 9 ? * 2,httpJobHandler,"{""url"": ""https://example.org"", ""headers"": {""a"": ""b""}, ""data"": 1}",0,BEAN
2,FIX_RATE,30,commandJobHandler,ls -l,60,BEAN
"""
WORK = """\
x-safe: &safe {idempotent: yes, retries: 2, backoff: {kind: fixed, delay: 1}}
labels: {team: a}
steps:
  - {<<: *safe, name: a, handler: command, args: {command: [ls], env: {A: {$secret: b}}, expect: [0]}}
  - {name: b, handler: http, args: {url: "https://example.org"}, needs: {a: always}, compensate: {handler: h}}
"""
JOBS = """\
source: billing
x-safe: &safe {idempotent: yes, lease: manual}
jobs:
  - <<: [*safe]
    name: a
    handler: h
    args: [1, {b: 2.5}]
    schedule: {cron: "0 9 * * *", timezone: Europe/Berlin, end: 2040-01-01}
  - {name: b, steps: [{name: a, handler: h}], schedule: {at: 2040-01-01T09:00:00Z}}
"""
TRACE = """\
File "app.py", line 3, in send
    connect(token=token, url="db://me:hunter22@host") --password x ("api_key", b'\\'k')
Authorization: Bearer abc.def-123456 {"secret": [1, {"a": "]"}]} 4111 1111 1111 1111 +49 30 1234567
"""


@st.composite
def damaged(draw, text):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.sampled_from(range(len(pieces) + 1)))
        pieces[start : start + draw(st.integers(0, 3))] = [
            draw(st.sampled_from(AWKWARD) | st.sampled_from([*pieces, ""]))
        ]
    return "".join(pieces)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@thorough
@given(
    st.sampled_from(CRONS).flatmap(damaged),
    st.sampled_from([None, "unix", "quartz", "spring"]),
    st.sampled_from(["UTC", "Australia/Lord_Howe"]),
    st.sampled_from(["en", "zh"]),
)
def test_cron(expression, dialect, zone, language):
    try:
        stored = normalise({"cron": expression, "dialect": dialect, "timezone": zone})
    except Invalid as error:
        assert error.field == "schedule.cron"
    else:
        shown = preview(stored, 1_800_000_000_000_000, 3, language=language)
        assert shown["description"] and len(set(shown["next"])) == len(shown["next"])


@pytest.mark.parametrize(
    ("sample", "command"), [(CRONTAB, ["crontab", "--system"]), (XXL_JOB, ["xxl-job"])], ids=["crontab", "xxl-job"]
)
@thorough
@given(st.data())
def test_what_an_importer_prints_can_be_applied(path, sample, command, data):
    path.write_text(data.draw(damaged(sample)))
    try:
        assert run_import(path.parent, *command, path, "--timezone", "UTC")[0]
    except SteadybeatError as error:
        assert str(error).startswith((str(path), "nothing could be imported"))


@thorough
@given(damaged(JOBS))
def test_job_file(path, text):
    path.write_text(text)
    try:
        file = read_job_file(path)
    except SteadybeatError as error:
        assert re.match(rf"{path}:\d+: ", str(error))
        return
    for index, job in enumerate(json.loads(json.dumps(file.jobs))):
        try:
            load_job(job)
        except Invalid as error:
            assert 0 < int(file.locate(index, error.field).rpartition(":")[2]) <= len(text.splitlines())


@thorough
@given(damaged(WORK))
def test_work_file(path, text):
    path.write_text(text)
    try:
        with work_file(path) as work:
            assert load_submission(work).steps
    except SteadybeatError as error:
        assert re.match(rf"{path}:\d+: ", str(error))


@thorough
@given(damaged(TRACE), st.integers(0, 300))
def test_sanitiser(text, limit):
    sanitiser = Sanitiser(["s3cr3t-value"])
    text = f"{text[:limit]}s3cr3t-value{text[limit:]}"
    for result in (sanitiser.text(text), sanitiser.trace(text, limit), json.dumps(sanitiser.data({text: [text]}))):
        assert "s3cr3t-value" not in result
