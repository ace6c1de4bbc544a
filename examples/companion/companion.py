"""The background work of a chat companion: a daily refresh for each user, reminders, and events in order.

steadybeat up --app companion     # in this folder
python companion.py               # in another terminal
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import steadybeat

TABLES = """
CREATE TABLE IF NOT EXISTS profile (user TEXT, tag TEXT, value TEXT, PRIMARY KEY (user, tag));
CREATE TABLE IF NOT EXISTS outbox (key TEXT PRIMARY KEY, user TEXT, text TEXT);
"""
# However many users are due, the model behind the refresh sees at most this much.
MODEL = steadybeat.pool("companion.model", capacity=4, rate=20, close_after_failures=5)


@contextmanager
def database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect("companion.db", timeout=30)) as connection, connection:
        connection.executescript(TABLES)
        yield connection


@steadybeat.handler("companion.refresh")
def refresh(user: str) -> str:
    """Summarise a user's tags."""
    with database() as db:
        tags = db.execute("SELECT tag, value FROM profile WHERE user = ? AND tag != 'summary' ORDER BY tag", [user])
        summary = ", ".join(f"{tag}: {value}" for tag, value in tags)
        db.execute("REPLACE INTO profile VALUES (?, 'summary', ?)", [user, summary])
    return summary


@steadybeat.handler("companion.remind")
def remind(user: str, text: str) -> None:
    """Send a reminder. The run's key makes a retry send nothing new."""
    with database() as db:
        key = steadybeat.current_run().idempotency_key
        db.execute("INSERT OR IGNORE INTO outbox VALUES (?, ?, ?)", [key, user, text])


@steadybeat.handler("companion.learn")
def learn(user: str, tags: dict[str, str]) -> None:
    """Keep what a message revealed. One row for each tag, so that conversations do not overwrite each other's."""
    with database() as db:
        db.executemany("REPLACE INTO profile VALUES (?, ?, ?)", [(user, tag, value) for tag, value in tags.items()])


def enrol(client: steadybeat.Client, user: str, timezone: str = "UTC") -> None:
    """Each user has a stable moment within the hour after 03:00, so the refreshes never arrive together."""
    client.put_job(
        f"companion.refresh.{user}",
        handler=refresh.handler_name,
        args={"user": user},
        schedule={"cron": "0 3 * * *", "timezone": timezone},
        spread=3600,
        misfire="fire_once_now",
        pool=MODEL,
        idempotent=True,
        retries=3,
    )


def set_reminder(client: steadybeat.Client, message_id: str, user: str, text: str, at: datetime) -> int:
    """A message that is delivered twice sets one reminder."""
    once = remind.using(client=client, run_at=at, idempotency_key=f"remind-{message_id}", idempotent=True, retries=3)
    return once.submit(user, text).id


def on_message(client: steadybeat.Client, conversation: str, user: str, tags: dict[str, str]) -> int:
    """Within a conversation the later message wins, whichever worker gets it and however often one is retried."""
    in_order = learn.using(client=client, ordering_key=f"conversation-{conversation}", idempotent=True, retries=3)
    return in_order.submit(user, tags).id


if __name__ == "__main__":
    with steadybeat.Client() as steady:
        enrol(steady, "u1")
        on_message(steady, "c1", "u1", {"mood": "tired", "pet": "cat"})
        steady.wait(on_message(steady, "c1", "u1", {"mood": "cheerful"}))
        print("profile:", steady.wait(steady.trigger("companion.refresh.u1")).result)
        soon = datetime.now(UTC) + timedelta(seconds=2)
        print("reminder:", steady.wait(set_reminder(steady, f"m{soon:%H%M%S}", "u1", "feed the cat", soon)).state)
