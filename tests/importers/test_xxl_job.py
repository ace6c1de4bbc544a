import csv
import re
import subprocess

import pytest
import sqlalchemy as sql

from steadybeat.model.errors import SteadybeatError
from tests.importers.running import run_import

DEFAULTS = {
    "job_group": 1,
    "job_desc": "对账",
    "alarm_email": None,
    "schedule_type": "CRON",
    "schedule_conf": "0 0 9 ? * 2",
    "misfire_strategy": "DO_NOTHING",
    "executor_route_strategy": "ROUND",
    "executor_handler": "",
    "executor_param": "",
    "executor_block_strategy": "DISCARD_LATER",
    "executor_timeout": 0,
    "executor_fail_retry_count": 0,
    "glue_type": "BEAN",
    "glue_source": None,
    "child_jobid": None,
    "trigger_status": 1,
}
CHANGES = [
    {"executor_handler": "settle", "executor_param": "a,b", "executor_timeout": 60, "executor_fail_retry_count": 9},
    {
        "glue_type": "GLUE_SHELL",
        "glue_source": '#!/bin/bash\r\necho "$1 $2/$3"\r\n',
        "executor_param": "$(x) y",
        "schedule_type": "FIX_RATE",
        "schedule_conf": "30",
        "executor_block_strategy": "COVER_EARLY",
        "misfire_strategy": "FIRE_ONCE_NOW",
        "trigger_status": 0,
    },
    {
        "executor_handler": "httpJobHandler",
        "executor_param": "url: https://example.org/a\nmethod: put\ndata: {}",
        "schedule_type": "NONE",
        "executor_route_strategy": "SHARDING_BROADCAST",
        "child_jobid": "1",
        "alarm_email": "ops@example.org",
    },
    {"glue_type": "GLUE_GROOVY"},
    {"executor_handler": "old", "schedule_conf": "0 0 0 1 1 ? 2020"},
]
ROWS = [{"id": number, **DEFAULTS, **changes} for number, changes in enumerate(CHANGES, 1)]


def write_database(url):
    engine, metadata = sql.create_engine(re.sub("^(mysql|mariadb):", "mysql+pymysql:", url)), sql.MetaData()
    columns = [sql.Column(name, sql.Integer if type(value) is int else sql.Text) for name, value in ROWS[0].items()]
    jobs = sql.Table("xxl_job_info", metadata, *columns, mysql_charset="utf8mb4")
    groups = sql.Table("xxl_job_group", metadata, sql.Column("id", sql.Integer), sql.Column("app_name", sql.Text))
    with engine.begin() as connection:
        metadata.create_all(connection)
        connection.execute(jobs.insert(), ROWS)
        connection.execute(groups.insert(), {"id": 1, "app_name": "billing"})
    engine.dispose()
    return url


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerows([rows[0], *(["NULL" if value is None else value for value in row.values()] for row in rows)])
    return path


def test_the_database_gives_what_its_export_does_and_names_the_executor(tmp_path, database_url):
    jobs, _ = run_import(tmp_path, "xxl-job", write_database(database_url), "--timezone", "UTC")
    assert {job["labels"].pop("executor") for job in jobs} == {"billing"}
    assert jobs == run_import(tmp_path, "xxl-job", write_csv(tmp_path / "x.csv", ROWS), "--timezone", "UTC")[0]


def test_jobs_keep_their_meaning(tmp_path):
    source = write_csv(tmp_path / "x.csv", ROWS)
    (bean, shell, http), notes = run_import(tmp_path, "xxl-job", source, "--timezone", "Asia/Shanghai")

    assert bean == {
        "name": "xxl-1-settle",
        "description": "对账",
        "schedule": {"cron": "0 0 9 ? * 2", "timezone": "Asia/Shanghai", "dialect": "quartz"},
        "handler": "settle",
        "args": {"param": "a,b"},
        "concurrency": "skip_if_running",
        "misfire": "do_nothing",
        "timeout": 60,
        "idempotent": True,
        "retries": 5,
        "labels": {"imported-from": "xxl-job"},
        "paused": True,
    }
    assert (shell["schedule"], shell["concurrency"], shell["misfire"]) == ({"every": 30}, "replace", "fire_once_now")
    assert subprocess.check_output(shell["args"]["command"], text=True) == "$(x) y 0/1\n"
    assert "schedule" not in http
    assert (http["args"]["url"], http["args"]["method"], http["args"]["body"]) == ("https://example.org/a", "PUT", "{}")
    for note in (
        "Java handler",
        "cut to 5",
        "2: was disabled",
        "SHARDING",
        "child jobs",
        "alarm_email",
        "4: NOT",
        "5: NOT",
    ):
        assert note in notes


def test_the_table_before_version_2_3(tmp_path):
    source = write_csv(tmp_path / "x.csv", [{"id": 7, "job_cron": "0 0 1 * * ?", "executor_handler": "a"}])
    (job,), _ = run_import(tmp_path, "xxl-job", source, "--timezone", "UTC")
    assert (job["schedule"]["cron"], job["concurrency"]) == ("0 0 1 * * ?", "queue_one")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", ":1: expected the column"),
        ("id,job_cron,executor_handler\n1,2\n", ":2: has 2 values"),
        ('"id', "valid CSV"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, text, words):
    (tmp_path / "x.csv").write_text(text)
    with pytest.raises(SteadybeatError, match=words):
        run_import(tmp_path, "xxl-job", tmp_path / "x.csv", "--timezone", "UTC")


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_the_header_shows_the_separator(tmp_path, separator):
    path = tmp_path / "jobs.csv"

    def read(parameter):
        header = ["id", "executor_handler", "executor_param", "job_cron", "executor_timeout"]
        path.write_text("\n".join(map(separator.join, [header, ["1", "h", parameter, "0 0 9 * * ?", "60.0"]])))
        return run_import(tmp_path, "xxl-job", path, "--timezone", "UTC")[0][0]

    assert (read("a b")["args"], read("")["timeout"]) == ({"param": "a b"}, 60)
    if separator == "\t":  # The mysql client writes a line break so, and a spreadsheet a backslash.
        with pytest.raises(SteadybeatError, match="with commas"):
            read(r"a\nb")
