import os
import subprocess
import sys

import pytest

from steadybeat.model.errors import SteadybeatError
from steadybeat.model.schedules import build
from tests.importers.running import read_output, run_import
from tests.schedules.shorthand import at

APP = """
from datetime import timedelta
from celery import Celery
from celery.schedules import crontab

print("noise while importing")
app = Celery("shop", broker="redis://unused.invalid")
app.conf.timezone = "Europe/Berlin"

@app.task(name="shop.add", time_limit=30, autoretry_for=(OSError,))
def add(*numbers, scale=1): ...

app.conf.beat_schedule = {
    "unlucky": {"task": "shop.add", "schedule": crontab(0, 0, day_of_month=13, day_of_week="friday"), "args": (1, 2)},
    "Add every 90 s": {
        "task": "shop.add", "schedule": timedelta(seconds=90), "args": [1], "kwargs": {"scale": 2},
        "options": {"queue": "sums", "priority": 1, "expires": 15, "countdown": 5},
    },
    "nights": {"task": "elsewhere.sweep", "schedule": crontab(minute="*/15", hour="22-1")},
    "objects": {"task": "shop.add", "schedule": 5, "args": [object()]},
    "custom": {"task": "shop.add", "schedule": type("Odd", (crontab,), {})()},
}

@app.on_after_finalize.connect
def more(sender, **_):
    sender.add_periodic_task(10.0, add.s(3), name="late")
"""

DJANGO = """
import sys, django
from datetime import UTC, datetime
from django.conf import settings
from django.core.management import call_command

settings.configure(
    INSTALLED_APPS=["django_celery_beat"], USE_TZ=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}},
)
django.setup()
call_command("migrate", verbosity=0)
from django_celery_beat.models import *

def task(name, **fields):
    PeriodicTask.objects.create(name=name, task="shop.add", **fields)

def clocked(year):
    return ClockedSchedule.objects.create(clocked_time=datetime(year, 1, 1, 9, tzinfo=UTC))

hourly = IntervalSchedule.objects.create(every=2, period="hours")
mornings = CrontabSchedule.objects.create(minute="0", hour="9", day_of_week="mon-fri", timezone="Asia/Tokyo")
start = datetime(2030, 1, 1, tzinfo=UTC)
task("mornings", crontab=mornings, kwargs='{"scale": 2}', start_time=start, expire_seconds=60)
task("off", interval=hourly, enabled=False, priority=3)
task("once", clocked=clocked(2150), one_off=True)
task("done", clocked=clocked(2020), one_off=True)
task("broken", interval=hourly, args="[1,")
task("dawn", solar=SolarSchedule.objects.create(event="sunrise", latitude=1, longitude=2))
"""


def test_an_apps_schedule(tmp_path):
    (tmp_path / "shop.py").write_text(APP)
    program = [sys.executable, "-c", "from steadybeat_cli.commands.import_ import command; command()"]
    done = subprocess.run(
        [*program, "celery-beat", "--app", "shop"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    unlucky, interval, nights, late = read_output(tmp_path, done.stdout)

    assert build(unlucky["schedule"], 0).count(at("2026-01-01"), at("2027-01-01")) == 3
    assert (unlucky["name"], unlucky["handler"], unlucky["args"]) == ("unlucky", "shop.add", [1, 2])
    assert (unlucky["timeout"], unlucky["misfire"]) == (30, "fire_once_now")
    assert interval["name"].startswith("Add-every-90-s-") and interval["description"] == "Add every 90 s"
    assert (interval["schedule"], interval["args"]) == ({"every": 90}, {"*": [1], "scale": 2})
    assert (interval["queue"], interval["priority"], interval["expires"]) == ("sums", 8, 15)
    assert nights["schedule"] == {"cron": "*/15 0,1,22,23 * * *", "timezone": "Europe/Berlin"}
    assert (late["name"], late["args"]) == ("late", [3])
    for note in (
        "countdown",
        "autoretry_for",
        "--queues sums",
        "'objects': NOT",
        "'custom': NOT",
        "'nights': this app",
    ):
        assert note in done.stderr


def test_the_tables_of_django_celery_beat(tmp_path):
    database = tmp_path / "site.db"
    subprocess.run([sys.executable, "-c", DJANGO, database], check=True, env=os.environ | {"TZ": "UTC"})
    content = database.read_bytes()
    (mornings, off, once), notes = run_import(tmp_path, "celery-beat", "--database", f"sqlite:///{database}")

    assert mornings["schedule"] == {
        "cron": "0 9 * * MON-FRI",
        "timezone": "Asia/Tokyo",
        "start": "2030-01-01T00:00:00Z",
    }
    assert (mornings["args"], mornings["expires"]) == ({"scale": 2}, 60)
    assert (off["schedule"], off["labels"]) == ({"every": 7200}, {"was": "disabled"})
    assert once["schedule"] == {"at": "2150-01-01T09:00:00Z"}
    for note in ("'off': was disabled", "'off': priority", "in the past", "'broken': NOT", "'dawn': NOT"):
        assert note in notes
    assert database.read_bytes() == content


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--app", "no_such_module", "cannot load the Celery app"),
        ("--database", "site.db", "cannot read the database URL"),
        ("--database", "sqlite:///{}/missing.db", "no SQLite file"),
        ("--database", "sqlite:///{}/empty.db", "no table django_celery_beat_periodictask"),
    ],
)
def test_a_wrong_source_is_named(tmp_path, monkeypatch, option, value, words):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "empty.db").touch()
    with pytest.raises(SteadybeatError, match=words):
        run_import(tmp_path, "celery-beat", option, value.format(tmp_path))
