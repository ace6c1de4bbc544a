import json

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from steadybeat.model import limits
from steadybeat.model.errors import SteadybeatError
from steadybeat_cli.jobfile import JobFile, dump_job_file, read_job_file

FILE = """\
source: billing
x-safe: &safe
  idempotent: yes
  retries: 2
jobs:
  - name: a
    handler: h
  - retries: 3
    <<: *safe
    name: b
    schedule:
      cron: 0 9 * * *
    args:
      - 1
      - 2
"""
BOMB = "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 30)) + "jobs: []"
LADDER = "x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 2000)) + "jobs: [{args: *a1999}]"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("jobfile") / "jobs.yaml"

    def write_and_read(text):
        path.write_bytes(text.encode())
        return read_job_file(path)

    return write_and_read


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n"), FILE.rstrip(), FILE + "---\n"])
def test_jobs_source_and_lines(read, text):
    file = read(text)
    assert file.source == "billing"
    assert file.jobs[1] == {
        "name": "b",
        "idempotent": True,
        "retries": 3,
        "schedule": {"cron": "0 9 * * *"},
        "args": [1, 2],
    }
    lines = {"": 8, "handler": 8, "idempotent": 3, "schedule.cron": 12, "schedule.timezone": 11, "args.1": 15}
    assert {field: file.locate(1, field) for field in lines} == {key: f"{file.path}:{n}" for key, n in lines.items()}


def test_a_file_is_known_by_where_it_really_is(tmp_path):
    folders = [tmp_path / team / ("deep" * 50) for team in ("a", "b")]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "jobs.yaml").write_text("jobs: []")
    (tmp_path / "current").symlink_to(folders[0])
    a, b, linked = (read_job_file(folder / "jobs.yaml") for folder in (*folders, tmp_path / "current"))
    assert a.source is None and len(a.location) == limits.NAME_LENGTH
    assert b.location != a.location == linked.location
    assert JobFile("-", "").location is None


@pytest.mark.parametrize(
    ("fields", "job"),
    [
        ("schedule: {at: 10:30}", {"schedule": {"at": "10:30"}}),
        ("schedule: {at: 2030-01-01 10:30:00}", {"schedule": {"at": "2030-01-01 10:30:00"}}),
        ("name: 2024, labels: {on: no, v: 1.10}", {"name": "2024", "labels": {"on": "no", "v": "1.10"}}),
        ("paused: off, idempotent: True", {"paused": False, "idempotent": True}),
        ("args: [0644, 1_000, +4930, 0x1F, 2030-01-01]", {"args": ["0644", "1_000", "+4930", "0x1F", "2030-01-01"]}),
        ("args: [1e3, -.5, 0, null, ~, 'no', !!str 5]", {"args": [1000.0, -0.5, 0, None, None, "no", "5"]}),
        (
            "args: {command: [sleep, 5], env: {A: true}, cwd: ~ }, handler: command",
            {"args": {"command": ["sleep", "5"], "env": {"A": "true"}, "cwd": "~"}, "handler": "command"},
        ),
    ],
)
def test_unquoted_values_mean_what_they_say(read, fields, job):
    assert json.dumps(read(f"jobs:\n- {{{fields}}}").jobs) == json.dumps([job])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs:\n- schedule:\n    cron: */5 * * * *", r":3: schedule.cron: .*\* needs quotes"),
        ("jobs:\n- schedule:\n    cron: * * * * *", r":3: schedule.cron: .*\* needs quotes"),
        ("jobs:\n- schedule:\n    cron: @daily", ":3: schedule.cron: .*needs quotes"),
        ("jobs:\n- name: a\n  args:\n    country: NO", ':4: args.country: .*write false or "NO"'),
        ("jobs:\n- name: a\n  name: b", ":3: name: appears twice"),
        ("jobs:\n- name: a\n\thandler: b", ":3: .*tab"),
        ("jobs:\n- args: [.nan]", ":2: args.0: .*not a number"),
        ("jobs:\n- args: [" + "9" * 5000 + "]", ":2: args.0: .*not a number"),
        ("jobs:\n- args: !!python/object/apply:print [x]", ":2: args: .*tag"),
        ("jobs:\n- args: {{ name }}", ":2: args: .*quotes"),
        ("jobs:\n- name: 'a\n- name: b\n", ":2: .*closed"),
        ("jobs:\n- description: a: b", ":2: .*quotes"),
        ("jobs:\n- name: \x1b", ":2: .*control character"),
        ("jobs:\n- args: &a [*a]", ":2: args.0: no &a"),
        ("jobs:\n- just-a-name", ":2: jobs.0: a job must be a mapping"),
        ("\njob: []", ":2: job: .*did you mean 'jobs'"),
        ("jobs:", ":1: jobs: must be a list"),
        ("", "starts with `jobs:`"),
        ("jobs: []\n---\njobs: []", "several YAML documents"),
        ("jobs: " + "[" * 100_000, "nested more than"),
        (BOMB, "too large"),
        (LADDER, "nested more than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_trap_gets_its_file_line_and_field(read, text, message):
    with pytest.raises(SteadybeatError, match=rf"jobs\.yaml.*{message}"):
        read(text)


words = st.text(max_size=8) | st.sampled_from(["no", "1e3", "010", "10:30", "~", "<<", "*", "a\n b \n", "2030-01-01"])
data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
)


@given(words, data)
def test_what_is_written_reads_back_here_and_in_other_yaml_tools(read, name, args):
    jobs = [{"name": name, "args": [args]}]
    text = dump_job_file(jobs, "mine")
    assert json.dumps(read(text).jobs) == json.dumps(jobs)
    assert yaml.safe_load(text) == {"source": "mine", "jobs": jobs}


@given(data, st.booleans())
@example(["😀", "\\ud83d\\ude00", "a\x85b \u2028 c\x7f"], True)
@example(["😀", "\\ud83d\\ude00", "a\x85b \u2028 c\x7f"], False)
def test_a_json_file_is_read_exactly(read, args, escaped):
    jobs = [{"args": [args]}]
    assert read(json.dumps({"jobs": jobs}, ensure_ascii=escaped, indent="\t")).jobs == jobs


@given(st.integers(0, len(FILE)), st.integers(0, 12), st.text("\n\t -:*&[]{}'\"!<?#x1", max_size=3))
def test_a_damaged_file_is_read_or_refused_with_a_line(read, position, length, junk):
    try:
        assert json.dumps(read(FILE[:position] + junk + FILE[position + length :]).jobs)
    except SteadybeatError as error:
        assert "jobs.yaml:" in str(error)
