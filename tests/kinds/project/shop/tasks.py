from celery import shared_task
from celery.exceptions import Ignore
from django.db import connection

from shop.models import Order


def _session():
    with connection.cursor() as cursor:
        return cursor.execute("SELECT pg_backend_pid()").fetchone()[0]


SESSION_AT_IMPORT = _session()


@shared_task
def place(item):
    Order.objects.create(item=item)
    return {"at_import": SESSION_AT_IMPORT, "now": _session()}


@shared_task(bind=True)
def stubborn(self, throw=True, change=False):
    print(self.request.id, self.request.retries)
    if self.request.retries < 1:
        self.retry(countdown=0, throw=throw, kwargs={"throw": False} if change else None)
    return self.request.retries


@shared_task(autoretry_for=(OSError,), default_retry_delay=0)
def unlucky():
    print("tried")
    raise OSError("no luck")


@shared_task
def ignored():
    raise Ignore


@shared_task
def delegate():
    place.delay("later")
