import os
import pwd

import psutil
import pytest
import yaml

from steadybeat import Fail
from steadybeat.store import job_controls
from steadybeat_executor.kinds.command import run_command
from tests.servers import wait_until


@pytest.fixture(scope="module", autouse=True)
def worker(bench):
    return bench.worker("--allow-commands", CLOUD_KEY="only-for-the-worker")


def printed(bench, **args):
    run = bench.ended("command", args)
    assert run.state == "succeeded", bench.ended_attempts(run.id)
    return bench.output(run.id)


def test_a_line_runs_in_a_shell_with_its_input_directory_and_environment(bench, tmp_path):
    line = 'cat; pwd; echo "$WORD $N" >&2'
    output = printed(bench, command=line, stdin="é\n", cwd=str(tmp_path), env={"WORD": "$(echo no)", "N": 3})
    assert output == f"é\n{tmp_path}\n$(echo no) 3\n"
    assert printed(bench, command="echo $0", shell="/bin/bash") == "/bin/bash\n"


def test_a_list_meets_no_shell(bench):
    assert printed(bench, command=["echo", "$HOME; echo *", 7]) == "$HOME; echo * 7\n"


def test_it_learns_about_its_run_and_inherits_no_credentials(bench):
    bench.save({"name": "show", "handler": "command", "args": {"command": "env > environment"}})
    run = bench.wait(bench.trigger("show"))
    found = dict(line.split("=", 1) for line in (bench.folder / "environment").read_text().splitlines())
    assert (found["STEADYBEAT_RUN_ID"], found["STEADYBEAT_JOB"]) == (str(run.id), "show")
    assert found["STEADYBEAT_SCHEDULED_FOR"].endswith("Z")
    assert found["STEADYBEAT_IDEMPOTENCY_KEY"] and found["STEADYBEAT_SLOT"]
    assert not found.keys() & {"STEADYBEAT_DATABASE_URL", "STEADYBEAT_BROKER_URL", "CLOUD_KEY", "PYTHONPATH"}


def test_exit_codes(bench):
    assert "exited with code 3" in bench.failure("command", {"command": "exit 3"})
    assert bench.result("command", {"command": "exit 3", "expect": [0, 3]}) == {"exit_code": 3}
    assert "signal 9" in bench.failure("command", {"command": "kill -9 $$"})
    assert "no-such-program" in bench.failure("command", {"command": ["no-such-program"]})
    assert "no account" in bench.failure("command", {"command": "true", "user": "no-such-user"})
    retried = bench.ended("command", {"command": "test $STEADYBEAT_ATTEMPT = 2"}, idempotent=True, retries=1, backoff=0)
    assert (retried.state, retried.attempt) == ("succeeded", 2)


def test_arguments_that_replace_the_saved_ones_are_checked_too(bench):
    bench.save({"name": "replaced", "handler": "command", "args": {"command": "true"}})
    run = bench.wait(bench.backend.write(lambda tx: job_controls.trigger(tx, "replaced", "tests", '{"command":5}')))
    assert run.detail.startswith("args.command: must be")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a command as another user")
def test_it_runs_as_another_user(bench):
    nobody = pwd.getpwnam("nobody")
    output = printed(bench, command="id -u; id -G; echo $HOME $LOGNAME", user="nobody")
    assert output.split() == [str(nobody.pw_uid), str(nobody.pw_gid), nobody.pw_dir, "nobody"]


def test_a_worker_that_is_not_root_cannot_change_user(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    with pytest.raises(Fail, match="needs a worker that runs as root"):
        run_command(command="true", user="nobody")


def test_a_timeout_asks_first_and_then_kills_the_tree(bench):
    line = "(trap '' TERM; exec sleep 600) & echo $! > stubborn; trap 'echo > asked; exit' TERM; wait"
    run = bench.ended("command", {"command": line}, timeout=1, stop_grace=1)
    assert (run.state, run.reason) == ("failed", "timeout")
    assert (bench.folder / "asked").exists()
    stubborn = int((bench.folder / "stubborn").read_text())
    wait_until(lambda: not psutil.pid_exists(stubborn) or psutil.Process(stubborn).status() == "zombie")


def test_an_imported_crontab_line_really_runs(bench, tmp_path):
    table = f"HOME={tmp_path}\nGREETING=hello\n0 3 * * * (echo $GREETING 100\\%; cat) > out%one%two\n"
    (job,) = yaml.safe_load(bench.command("import", "crontab", "-", input=table).stdout)["jobs"]
    bench.save(job)
    assert bench.wait(bench.trigger(job["name"])).state == "succeeded"
    assert (tmp_path / "out").read_text() == "hello 100%\none\ntwo\n"
