from pathlib import Path

from sqlalchemy import update

from steadybeat.store import tables

FILE = """\
source: billing
jobs:
  - name: invoices
    handler: billing.send
    schedule: {cron: "30 2 * * *", timezone: Europe/Berlin}
    args: {api_key: hunter2222, big: 123456789012345678901234567890, answer: "no"}
    idempotent: true
    retries: 2
    backoff: exponential
    labels: {team: billing}
  - name: ledger
    handler: billing.close
"""


def apply(cli, text, *options, status=0):
    Path("jobs.yaml").write_text(text)
    return cli("apply", "jobs.yaml", *options, status=status)


def test_apply_shows_a_diff_and_prunes_only_on_request(cli):
    assert apply(cli, FILE).out == "+ invoices\n+ ledger\n2 created, 0 updated, 0 deleted, 0 unchanged.\n"
    edited = FILE.partition("  - name: ledger")[0].replace("retries: 2", "retries: 3").replace("30 2", "0 4")
    diff = apply(cli, edited.replace("hunter2222", "hunter3333"), "--prune", "--dry-run").out
    assert diff.splitlines()[:5] == [
        "~ invoices",
        "    args: changed in a way that is masked here",
        "    retries: 2 -> 3",
        "    schedule.cron: 30 2 * * * -> 0 4 * * *",
        "- ledger",
    ]
    assert apply(cli, FILE, "--json").json["unchanged"] == 2
    assert apply(cli, edited, "--json").json["deleted"] == 0
    apply(cli, edited, "--prune")
    assert [job["name"] for job in cli("jobs", "--json").json] == ["invoices"]
    assert "retries: 2 -> 3" in cli("jobs", "history", "invoices").out


def test_files_of_one_name_never_prune_each_other(cli):
    def apply_in(folder, names, *options, head="", status=0):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "jobs.yaml").write_text(f"{head}\njobs: {[{'name': name, 'handler': 'h'} for name in names]}")
        ended = cli("apply", f"{folder}/jobs.yaml", *options, status=status)
        return "".join(job["name"] for job in cli("jobs", "--json").json), ended

    apply_in("team-a", "abc")
    assert apply_in("team-b", "xy", "--prune")[0] == "abcxy"
    assert apply_in("team-b", "x", "--prune")[0] == "abcx"
    assert apply_in("team-b", "", "--prune")[0] == "abc"

    assert "0 updated" in apply_in("checkout", "ab")[1].out
    left, refusal = apply_in("checkout", "ab", "--prune", status=1)
    assert left == "abc"
    assert apply_in("checkout", "ab", "--prune", head=refusal.err.split("`")[1])[0] == "ab"


def test_an_error_gives_file_line_and_field_and_saves_nothing(cli):
    for extra, place in (("retries: 1", "13: retries:"), ("schedule:\n      at: 2001-01-01", "14: schedule.at:")):
        assert apply(cli, f"{FILE}    {extra}\n", status=1).err.startswith(f"steadybeat: jobs.yaml:{place}")
    assert cli("jobs", "--json").json == []


def test_an_export_applies_without_a_change(api, cli, monkeypatch):
    apply(cli, FILE)
    cli("pause", "ledger")
    for form in ([], ["--json"]):
        exported = cli("export", "--source", "billing", *form).out
        assert "priority" not in exported and "paused" in exported
        assert apply(cli, exported, "--prune", "--json").json["unchanged"] == 2
    assert "source" not in cli("export", "--source", "billing", "--prefix", "led").out
    monkeypatch.setenv("STEADYBEAT_TOKEN", api.tokens["viewer"])
    assert "masked for a viewer" in cli("export", status=1).err


def test_an_export_with_a_finished_job_applies_to_an_empty_installation(api, cli):
    apply(cli, FILE + "    schedule: {at: 2090-01-01}\n")
    finished = {"state": "finished", "next_fire_at": None, "schedule": '{"at":"2001-01-01T00:00:00Z"}'}
    api.change(update(tables.jobs).filter_by(name="ledger").values(finished))
    exported = cli("export")
    assert "Left out 1 that have finished" in exported.err
    cli("jobs", "delete", "invoices", "ledger")
    assert apply(cli, exported.out, "--json").json["created"] == 1


def test_listing_showing_pausing_and_deleting(cli):
    apply(cli, FILE)
    assert "30 2 * * * Europe/Berlin" in cli("jobs").out
    assert "--limit 0" in cli("jobs", "--limit", 1).err
    shown = cli("jobs", "invoices").out
    assert "02:30" in shown and "hunter2222" not in shown
    assert cli("jobs", "--json", "invoices").json["args"]["api_key"] == "hunter2222"

    cli("pause", status=2)
    assert cli("pause", "--label", "team=billing", "--why", "audit").out == "paused invoices\n"
    assert "audit" in cli("jobs", "show", "invoices").out
    assert cli("resume", "--source", "billing", "--json").json == {"changed": ["invoices"]}
    cli("jobs", "delete", "ledger", "typo", status=1)
    assert cli("jobs", "delete", "ledger", "invoices").out == "deleted ledger\ndeleted invoices\n"


def test_calendars(cli):
    options = ("--country", "DE", "--date", "2040-12-24", "--window", "22:00..06:00@fri,sat")
    saved = cli("calendar", "set", "quiet", *options, "--json").json
    assert saved["windows"] == [{"from": "22:00", "to": "06:00", "days": ["fri", "sat"]}]
    assert "22:00..06:00@fri,sat" in cli("calendar").out and "2040-12-24" in cli("calendar", "quiet").out
    assert "dates.0" in cli("calendar", "set", "quiet", "--date", "soon", status=1).err
    cli("calendar", "delete", "quiet")
    assert cli("calendar", "list", "--json").json == []
