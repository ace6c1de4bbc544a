import json
import os
import subprocess
import sys

PROGRAM = """
import logging, os, structlog
from steadybeat.runtime.logs import configure_logging
configure_logging("worker")
os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
log = structlog.get_logger()
secret = "hunter" + "2"
log.debug("hidden")
log.info("connected", url=f"redis://:{secret}@cache", db_password=secret, run=7)
if not os.fork():
    logging.getLogger("app").warning("two\\nlines \\x1b[2J token=%s", secret)
    os._exit(0)
os.wait()
try:
    raise ValueError(f"password={secret}")
except ValueError:
    log.exception("failed")
    raise
"""


def log_of(**settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STEADYBEAT_")} | settings
    return subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True).stderr


def test_readable_lines_are_masked_and_outlive_a_redirect_and_a_fork():
    log = log_of()
    assert "hunter2" not in log
    assert "hidden" not in log
    assert "worker: connected url=redis://:***@cache db_password=*** run=7\n" in log
    assert "worker: two\n    lines \ufffd[2J token=*** logger=app\n" in log
    assert log.count("ValueError: password=***") == 2


def test_json_lines():
    log = log_of(STEADYBEAT_LOG_FORMAT="json", STEADYBEAT_LOG_LEVEL="WARNING")
    entries = [json.loads(line) for line in log.splitlines()]
    assert [entry["level"] for entry in entries] == ["warning", "error", "critical"]
    assert entries[1]["service"] == "worker"
    assert entries[1]["exception"].endswith("ValueError: password=***")


def test_an_unknown_level_names_the_choices():
    assert "STEADYBEAT_LOG_LEVEL is 'loud'; set it to one of debug" in log_of(STEADYBEAT_LOG_LEVEL="loud")
