import hashlib
import json

import pytest

from steadybeat import Invalid
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.schemas import load_job
from steadybeat.store import tables
from tests.operating.receivers import Web
from tests.servers import wait_until

# Nothing about these looks like a secret, so only the reference can have them masked.
PLAIN, ROTATED, LINES = 'quietmarmalade"ü', "freshmarmalade", "first marmalade line\nsecond marmalade line"


def given(name):
    return {"given": {"deep": [{"$secret": name}]}}


def test_a_secret_that_is_printed_raised_and_returned_appears_nowhere(api):
    file = api.folder / "secret"
    file.write_text(LINES + "\n")
    flags = ("--allow-secret", "PLAIN", "--allow-secret", "FILED", "--allow-commands")
    environment = {"PLAIN": PLAIN, "FILED_FILE": str(file), "OTHER": "marmalade", "STEADYBEAT_LOG_FORMAT": "json"}
    with Web() as web:
        scheduler = api.start(
            "scheduler", STEADYBEAT_ALERT_URLS=f"json://{web.address}/", STEADYBEAT_ALERT_SPACING="0.3"
        )
        worker = api.worker(*flags, app="tests.operating.leaky", **environment)
        try:

            def run(handler, args, state=None):
                api.wait(run_id := api.client.submit(handler, args).id, *filter(None, [state]))
                return api.client.run(run_id)

            raised, lines = run("leak.raise", given("PLAIN")), run("leak.raise", given("FILED"))
            assert raised.detail == lines.detail == "ValueError: rejected ***"
            assert "using ***" in api.output(raised.id) and raised.args == api.viewer.run(raised.id).args == given(
                "PLAIN"
            )
            digest = hashlib.sha256(LINES.encode()).hexdigest()
            masked = {"digest": digest, "echo": ["was ***."], "***": "a key", "password": "kept exactly"}
            assert run("leak.return", given("FILED")).result == masked
            assert "***" in api.run(run("leak.step", given("PLAIN"), "pending").id).continuation
            shell = run("command", {"command": 'echo "got $X"', "env": {"X": {"$secret": "PLAIN"}}})
            assert api.output(shell.id) == "got ***\n"
            file.write_text(ROTATED)
            crashed = run("leak.crash", given("FILED"))
            assert (crashed.state, api.output(crashed.id)) == ("lost", "last words ***")
            refused = run("leak.return", given("OTHER"))
            assert refused.state == "failed" and "secret OTHER" in refused.detail and "--allow-secret" in refused.detail
            wait_until(lambda: "leak.return" in str(web.taken), what="the last alert")
        finally:
            worker.kill()
            scheduler.kill()
    stored = str([api.rows(table) for table in tables.metadata.tables.values()])
    files = "".join(
        path.read_text(errors="replace") for path in api.folder.rglob("*") if path.is_file() and path != file
    )
    assert "rejected ***" in str(web.taken) and "marmalade" not in stored + files + str(web.taken)
    entries = [json.loads(line) for line in worker.log.splitlines()]
    for subject, text in ((raised, "using ***"), (raised, "leak.raise failed"), (crashed, "exited with code 3")):
        assert any(
            text in e["event"] and (e.get("run"), e.get("trace_id")) == (subject.id, subject.trace_id) for e in entries
        )


def test_a_worker_does_not_start_without_a_secret_it_allows(api):
    done = api.command("worker", "--allow-secret", "ABSENT")
    assert done.returncode == 1 and "set ABSENT or ABSENT_FILE" in done.stderr


@pytest.mark.parametrize(
    "args", [{"$secret": "A"}, {"x": {"$secret": "pass word"}}, {"x": [{"$secret": 7}]}, [{"$secret": "A", "y": 1}]]
)
def test_a_malformed_reference_is_refused_on_saving(args):
    with pytest.raises(Invalid, match=r"^args: .*\$secret") as refusal:
        load_job({"name": "a", "handler": "h", "args": args})
    assert "pass word" not in str(refusal.value)


def test_a_reference_is_shown_and_suits_the_built_in_handlers():
    args = {"url": {"$secret": "HOOK"}, "headers": {"Authorization": {"$secret": "API_TOKEN"}}}
    assert json.loads(load_job({"name": "a", "handler": "http", "args": args}).args) == Sanitiser().data(args) == args
    assert Sanitiser().data({"$secret": "pass word"}) == {"$secret": "***"}
