import os
import subprocess
import sys
from pathlib import Path

import pytest

from steadybeat.model.errors import SteadybeatError
from tests.importers.running import read_output, run_import

SHARED = Path(__file__).parents[3] / "shared" / "cron" / "crontabs"
TABLE = r"""# Nightly work
MAILTO=ops@example.org
15 3 * * 1-5 /usr/bin/pg_dump --password=hunter2 shop > dump-$(date +\%F)
SHELL = /bin/bash
HOME=/srv
PADDED=" no "
CRON_TZ=Asia/Tokyo
RANDOM_DELAY=5
@daily wall%Disk is 90\% full%Bye
@reboot start-things
61 * * * * too-late
0 0 12 * * ? quartz-style
"""


@pytest.fixture
def crontab(tmp_path):
    def run(text, *options):
        (tmp_path / "table").write_bytes(text if isinstance(text, bytes) else text.encode())
        return run_import(tmp_path, "crontab", tmp_path / "table", "--timezone", "Europe/Oslo", *options)

    return run


def test_lines_keep_their_meaning(crontab):
    (dump, wall), _ = crontab(TABLE)
    assert dump["name"].startswith("pg_dump-") and "hunter2" not in dump["name"]
    assert dump["schedule"] == {"cron": "15 3 * * 1-5", "timezone": "Europe/Oslo"}
    assert dump["args"] == {
        "command": "/usr/bin/pg_dump --password=hunter2 shop > dump-$(date +%F)",
        "cwd": str(Path.home()),
    }
    assert (wall["schedule"], wall["spread"]) == ({"cron": "@daily", "timezone": "Asia/Tokyo"}, 300)
    assert wall["args"] == {
        "command": "wall",
        "shell": "/bin/bash",
        "cwd": "/srv",
        "env": {"SHELL": "/bin/bash", "HOME": "/srv", "PADDED": " no "},
        "stdin": "Disk is 90% full\nBye\n",
    }


def test_all_that_is_left_behind_is_named_on_stderr_and_in_the_file(crontab, tmp_path):
    _, notes = crontab(TABLE)
    for note in ("line 2: MAILTO", "line 10: NOT IMPORTED: @reboot", "line 11: NOT IMPORTED", "line 12: NOT IMPORTED"):
        assert note in notes
        assert f"# {note}" in (tmp_path / "imported.yaml").read_text()
    assert "2 imported, 3 not imported" in notes


@pytest.mark.parametrize(
    "saved", [TABLE.replace("\n", "\r\n"), "\ufeff" + TABLE, TABLE.rstrip(), TABLE.replace("15 3 * ", " 15\t3  *\t")]
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(crontab, saved):
    assert crontab(saved) == crontab(TABLE)


def test_names_survive_other_lines_changing_and_stay_distinct(crontab):
    before, _ = crontab(TABLE)
    after, _ = crontab("0 0 * * * pg_dump other\n" * 2 + TABLE)
    assert after[2:] == before
    assert after[1]["name"] == after[0]["name"] + "-2"
    assert crontab(TABLE, "--prefix", "web1.")[0][0]["name"] == "web1." + before[0]["name"]


def test_a_system_table_names_its_users(crontab):
    jobs, notes = crontab("@hourly root a\n0 0 * * * stranger b c\n0 0 * * * /bin/c d", "--system")
    assert [(job["args"]["user"], job["args"]["command"]) for job in jobs] == [("root", "a"), ("stranger", "b c")]
    assert "line 2: its user is unknown" in notes and "leave out --system" in notes


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("0 0 * * * root run-parts x", "nothing could be imported"),
        ("", "holds no jobs"),
        ("\n@daily caf\xe9".encode("latin-1"), ":2: .*UTF-8"),
    ],
)
def test_the_wrong_file_is_an_error(crontab, content, words):
    with pytest.raises(SteadybeatError, match=words):
        crontab(content)


def test_standard_input_and_the_hosts_zone(tmp_path):
    program = [sys.executable, "-c", "from steadybeat_cli.commands.import_ import command; command()", "crontab", "-"]
    output = subprocess.check_output(program, input="@daily x", text=True, env=os.environ | {"TZ": "America/Lima"})
    assert read_output(tmp_path, output)[0]["schedule"]["timezone"] == "America/Lima"


@pytest.mark.skipif(not SHARED.is_dir(), reason="the sample crontabs are not in ../shared/cron/crontabs")
def test_every_line_of_the_sample_crontabs_imports(crontab):
    tables = list(SHARED.iterdir())
    assert tables
    for table in tables:
        jobs, _ = crontab(table.read_bytes(), *["--system"] * (".system." in table.name))
        lines = [line.strip() for line in table.read_text().splitlines() if line.strip()]
        assert len(jobs) == sum(line[0] in "*@0123456789" and not line.startswith("@reboot") for line in lines)
