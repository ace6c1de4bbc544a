from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from steadybeat import Conflict, Invalid, NotFound, StaleRevision
from steadybeat.model.schemas import load_job
from steadybeat.store import jobs, tables
from steadybeat.store.queries import jobs as queries

EXAMPLE = {
    "name": "nightly-report",
    "handler": "reports.daily",
    "args": {"region": "eu"},
    "schedule": {"cron": "30 2 * * *", "timezone": "Europe/Berlin"},
    "concurrency": "skip_if_running",
    "misfire": "fire_once_now",
    "idempotent": True,
    "retries": 3,
    "timeout": 600,
}


def plain(count, **fields):
    return [{"name": f"job-{number:05}", "handler": "h", **fields} for number in range(count)]


def names(found):
    return [job.name for job in found]


def test_a_job_reads_back_as_written_and_can_be_put_back_unchanged(api):
    created = api.http.put("/jobs/nightly-report", json=EXAMPLE)
    assert created.status_code == 201
    read = api.http.get("/jobs/nightly-report")
    job = read.json()
    assert job == created.json() and job.items() >= EXAMPLE.items()
    assert (read.headers["ETag"], job["effective_lease"], job["priority"]) == ('"1"', 15, 5)
    assert datetime.fromisoformat(job["next_fire_at"]) > datetime.now(UTC)
    again = api.http.put("/jobs/nightly-report", json=job, headers={"If-Match": read.headers["ETag"]})
    assert (again.status_code, again.json()) == (200, job)


def test_the_default_lease_follows_an_edit_of_a_job_that_was_read(client):
    job = client.put_job("a", handler="h", idempotent=True)
    assert client.put_job("a", job, idempotent=False).effective_lease == 300


def test_a_stale_edit_or_delete_is_refused(api, client):
    client.put_job("a", handler="h")
    assert client.put_job("a", handler="second", if_revision=1).revision == 2
    with pytest.raises(StaleRevision, match="revision 2, not 1"):
        client.put_job("a", handler="third", if_revision=1)
    with pytest.raises(StaleRevision):
        client.delete_job("a", if_revision=1)
    for name, header in (("a", {"If-Match": "nonsense"}), ("a", {"If-None-Match": "*"}), ("b", {"If-Match": "*"})):
        assert api.http.put(f"/jobs/{name}", json={"handler": "h"}, headers=header).status_code == 412
    assert client.job("a").handler == "second"


def test_arguments_survive_exactly(client):
    args = {"big": 2**200 + 1, "floats": [0.1, 1e-320, 1e308, -0.0, 1.0], "text": "\x00\ud800é😀", "z": None, "a": {}}
    assert repr(client.put_job("a", handler="h", args=args).args) == repr(args)
    assert repr(client.run(client.trigger("a")).args) == repr(args)
    assert repr(client.submit("h", [2**63, -(2**64), 1e22]).args) == repr([2**63, -(2**64), 1e22])


def test_lists_withhold_large_arguments_and_such_a_copy_cannot_be_saved(client):
    args = {"text": "x" * 5_000}
    client.put_job("a", handler="h", args=args)
    (listed,) = client.jobs()
    assert (listed.args, listed.args_withheld) == (None, "too_large")
    with pytest.raises(Invalid, match="args_withheld"):
        client.put_job("a", listed)
    assert next(client.jobs(full=True)).args == args


def test_filters_and_paging(api, client):
    client.put_jobs(plain(5, labels={"team": "a", "tier": "1"}), source="one")
    client.put_jobs([{"name": name, "handler": "other", "labels": {"team": "a"}} for name in ("Job_x", "job_x", "ü")])
    client.pause("job-00003")
    assert names(client.jobs(state="paused")) == ["job-00003"]
    assert names(client.jobs(prefix="job_")) == ["job_x"]
    assert names(client.jobs(search="B_")) == ["Job_x", "job_x"]
    assert names(client.jobs(search="%")) == []
    assert names(client.jobs(handler="other", labels={"team": "a"}, prefix="ü")) == ["ü"]
    assert len(names(client.jobs(source="one", state="active"))) == 4
    assert len(names(client.jobs(labels={"team": "a", "tier": "1"}))) == 5
    for query in ({}, {"label": "team=a"}, {"label": "team=a", "search": "o"}):
        seen, cursor = [], ""
        while cursor is not None:
            page = api.http.get("/jobs", params=query | {"limit": 2, "cursor": cursor}).json()
            seen, cursor = seen + [job["name"] for job in page["items"]], page["next_cursor"]
        assert seen == [name for name in names(client.jobs()) if query.get("search", "") in name]


def test_a_search_examines_a_limited_stretch_and_says_where_to_go_on(api, monkeypatch):
    api.save(*plain(10))
    monkeypatch.setattr(queries, "SCAN", 4)
    pages, cursor = [], None
    while cursor or not pages:
        page = api.backend.read(lambda tx, at=cursor: queries.list_jobs(tx, queries.JobFilter(search="8"), 2, at))
        pages, cursor = [*pages, [job["name"] for job in page["items"]]], page["next_cursor"]
    assert pages == [[], [], ["job-00008"]]


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"retries": 2}, "retries"),
        ({"schedule": {"cron": "0 0 30 2 *"}}, "schedule"),
        ({"schedule": {"at": "2001-01-01T00:00:00Z"}}, "schedule.at"),
        ({"calendar": "missing"}, "calendar"),
        ({"name": "job-00000"}, "name"),
    ],
)
def test_a_bulk_save_is_all_or_none(client, bad, field):
    with pytest.raises(Invalid) as refusal:
        client.put_jobs([*plain(3), {"name": "bad", "handler": "h"} | bad])
    assert refusal.value.field.startswith(f"items.3.{field}")
    assert names(client.jobs()) == []


def test_apply_is_all_or_none_past_the_bulk_limit(client):
    with pytest.raises(Invalid, match="at most 5,000"):
        client.put_jobs(plain(5_001))
    with pytest.raises(Invalid) as refusal:
        client.apply([*plain(5_001), {"name": "bad", "handler": "h", "pool": "missing"}], "big")
    assert refusal.value.field == "items.5001.pool"
    assert names(client.jobs()) == []
    assert client.apply(plain(5_001), "big").created == 5_001
    assert len(client.pause_jobs(names(client.jobs()))) == 5_001


def test_prune_takes_only_what_the_source_owns_and_a_dry_run_takes_nothing(client):
    client.apply(plain(3), "mine")
    client.apply([{"name": "theirs", "handler": "h"}], "other")
    client.put_job("by-hand", handler="h")
    before = list(client.jobs())
    wanted = [{"name": "job-00000", "handler": "new"}, plain(2)[1], {"name": "added", "handler": "h"}]
    rehearsal = client.apply(wanted, "mine", prune=True, dry_run=True)
    assert [item.change for item in rehearsal.items] == ["updated", "unchanged", "created", "deleted"]
    assert rehearsal.items[0].differences == {"handler": ["h", "new"]}
    assert list(client.jobs()) == before
    assert client.apply(wanted, "mine", prune=True).items == rehearsal.items
    assert names(client.jobs()) == ["added", "by-hand", "job-00000", "job-00001", "theirs"]


def test_saving_never_undoes_a_pause_and_history_tells_the_story(client):
    client.put_job("a", handler="h", schedule={"every": timedelta(hours=1)})
    assert "migration" in client.pause("a", why="migration").state_detail
    edited = client.put_job("a", handler="h", schedule={"every": 60}, args={"password": "hunter2222"})
    assert (edited.paused, edited.next_fire_at) == (True, None)
    assert client.resume("a").next_fire_at
    client.delete_job("a")
    history = list(client.job_history("a"))
    kinds = ["job_deleted", "job_resumed", "job_updated", "job_paused", "job_created"]
    assert [(event.kind, event.actor) for event in history] == [(kind, "tester") for kind in kinds]
    assert "hunter2222" not in str([event.raw for event in history])
    with pytest.raises(NotFound):
        client.job("a")


def test_pausing_in_bulk(client):
    client.put_jobs([*plain(2, labels={"team": "a"}), {"name": "pause", "handler": "h"}])
    with pytest.raises(NotFound, match="did you mean 'pause'"):
        client.pause_jobs(["job-00000", "pauze"])
    with pytest.raises(Invalid):
        client.pause_jobs(labels={})
    assert client.pause_jobs(labels={"team": "a"}) == ["job-00000", "job-00001"]
    assert client.resume_jobs(["job-00001", "pause"]) == ["job-00001"]
    assert client.job("pause").state == "active"


def test_a_job_from_code_can_be_paused_but_not_edited_and_is_flagged_once_undeclared(api, client):
    api.backend.write(lambda tx: jobs.save(tx, load_job({"name": "a", "handler": "a"}), "worker", source=jobs.CODE))
    api.add_worker(jobs={"a": "digest"})
    assert not client.pause("a").undeclared
    with pytest.raises(Conflict, match="decorator"):
        client.put_job("a", handler="other")
    api.add_worker(heard_ago=60)
    assert next(client.jobs()).undeclared


def test_a_damaged_job_does_not_break_the_list(api, client):
    api.save(*plain(2))
    api.change(update(tables.jobs).where(tables.jobs.c.name == "job-00000").values(policy="{", schedule="{", args="{"))
    assert names(client.jobs()) == ["job-00000", "job-00001"]


def test_calendars_shape_previews_and_stay_while_in_use(client):
    calendar = client.put_calendar("closed", dates=["2040-01-02"])
    assert client.put_calendar(**calendar.raw) == calendar == client.calendar("closed") == next(client.calendars())
    preview = client.preview({"cron": "0 9 * * *"}, 2, after=datetime(2040, 1, 1, tzinfo=UTC), calendar="closed")
    assert ([instant.day for instant in preview.next], preview.runs_per_day) == ([1, 3], 1)
    job = client.put_job("a", handler="h", schedule={"every": 3600}, calendar="closed")
    assert client.preview_job("a").next[0] == job.next_fire_at
    with pytest.raises(Conflict, match="job 'a' uses"):
        client.delete_calendar("closed")
    client.delete_job("a")
    client.delete_calendar("closed")
    assert list(client.calendars()) == []
