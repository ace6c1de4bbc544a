"""django-celery-beat: schedules in PostgreSQL, one scheduler, no history."""

from urllib.parse import urlsplit

import django
from celery import Celery
from django.apps import apps
from django.conf import settings
from django.core.management import call_command

from benchmarks.peers.given import COUNT, DUE, POSTGRES, REDIS
from benchmarks.probe import hit

_url = urlsplit(POSTGRES)
_database = {"NAME": _url.path[1:], "USER": _url.username, "HOST": _url.hostname, "PORT": _url.port}
_database |= {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": None}
settings.configure(INSTALLED_APPS=["django_celery_beat"], DATABASES={"default": _database}, TIME_ZONE="UTC")
django.setup()

app = Celery("peer", broker=REDIS)
app.conf.update(task_ignore_result=True, worker_prefetch_multiplier=64, beat_max_loop_interval=1)
app.task(name="hit")(hit)
COMMANDS = [f"celery -A {__name__} worker -c 2 -l error", f"celery -A {__name__} beat -S django -l error"]


def load():
    call_command("migrate", verbosity=0)
    crontab, task = (apps.get_model("django_celery_beat", name) for name in ("CrontabSchedule", "PeriodicTask"))
    when = crontab.objects.create(minute=DUE.minute, hour=DUE.hour)
    task.objects.bulk_create(task(name=f"j{i}", task="hit", args=str([i]), crontab=when) for i in range(COUNT))
