from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from steadybeat import Conflict, Invalid, NotFound, StillRunning
from steadybeat.store import output, tables
from steadybeat.store.queries import dead_letters
from tests.served import WORKER

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def ids(found):
    return [run.id for run in found]


def test_a_trigger_is_stored_and_obeys_the_concurrency_policy(api, client):
    client.put_job("a", handler="h", args={"n": 1}, concurrency="skip_if_running")
    reply = api.http.post("/jobs/a/runs")
    first = reply.json()
    assert (reply.status_code, reply.headers["Location"]) == (202, f"/api/v1/runs/{first['id']}")
    assert (first["state"], first["reason"], first["trigger"]) == ("queued", "waiting_for_worker", "manual")
    second = client.trigger("a", {"n": 2})
    assert (second.state, second.reason, second.args) == ("skipped", "already_running", {"n": 2})
    assert str(first["id"]) in second.detail


def test_a_submission_can_wait_for_its_time_and_be_cancelled(client):
    later = datetime.now(UTC) + timedelta(hours=1)
    run = client.submit("h", run_at=later, priority=9)
    assert (run.state, run.reason, run.not_before, run.priority) == ("pending", "run_at", later, 9)
    with pytest.raises(StillRunning, match="run_at"):
        client.wait(run, timeout=0.05)
    assert client.cancel(run).reason == "cancelled_before_start"
    assert client.wait(run).state == "cancelled"
    assert [event.kind for event in client.run_history(run)] == ["run_cancelled", "run_submitted"]


def test_concurrent_repeats_of_a_key_make_one_run(client):
    with ThreadPoolExecutor(6) as threads:
        made = set(ids(threads.map(lambda _: client.submit("h", {"a": 1, "b": 2}, idempotency_key="k"), range(12))))
    assert ids(client.runs()) == list(made) == [client.submit("h", {"b": 2, "a": 1}, idempotency_key="k").id]
    with pytest.raises(Conflict, match="different request"):
        client.submit("h", {"a": 2}, idempotency_key="k")


def test_a_refused_request_does_not_use_up_its_key(client):
    with pytest.raises(NotFound):
        client.trigger("a", idempotency_key="k")
    client.put_jobs([{"name": name, "handler": "h"} for name in "ab"])
    assert client.trigger("b", idempotency_key="k") == client.trigger("b", idempotency_key="k")
    with pytest.raises(Conflict):
        client.trigger("a", idempotency_key="k")


def test_only_a_valid_traceparent_gives_the_trace_id(client):
    assert client.submit("h", traceparent=f"00-{TRACE}-00f067aa0ba902b7-01").trace_id == TRACE
    for header in (f"00-{TRACE}-0000000000000000-01", f"00-{'0' * 32}-00f067aa0ba902b7-01", "junk"):
        assert client.submit("h", traceparent=header).trace_id not in header


def test_attempts_come_from_both_places_that_hold_them(api, client):
    api.add_worker()
    run_id = api.fail(api.submit("h"))
    failed = client.run(run_id)
    assert (failed.state, failed.error, failed.duration) == ("failed", "Traceback\nValueError: boom", 0.25)
    assert next(client.runs()).raw.items() <= failed.raw.items()

    client.rerun(run_id, idempotency_key="again")
    client.rerun(run_id, idempotency_key="again")
    token = api.claim(run_id)
    running = client.run(run_id)
    assert [(each.number, each.outcome) for each in running.attempts] == [(1, "failed"), (2, "running")]
    assert (running.health, running.reruns, running.attempts[1].finished_at) == ("healthy", 1, None)

    api.end(run_id, token=token, result='{"rows":3}')
    done = client.wait(run_id)
    assert (done.succeeded, done.result, done.health, done.error) == (True, {"rows": 3}, None, None)
    last = done.attempts[1]
    assert (last.worker, last.duration, last.result, last.scheduled_for) == (
        WORKER,
        0.25,
        done.result,
        done.scheduled_for,
    )
    with pytest.raises(Conflict, match="already ended"):
        client.cancel(run_id)


def test_only_a_silent_workers_run_can_be_released(api, client):
    api.add_worker(handlers={"h": {"async": True, "description": "Does it."}})
    api.claim(run_id := api.submit("h"))
    assert [(worker.health, worker.running) for worker in client.workers()] == [("healthy", 1)]
    assert [(handler.name, handler.is_async, handler.workers) for handler in client.handlers()] == [("h", True, 1)]
    with pytest.raises(Conflict, match="healthy"):
        client.release(run_id)
    assert client.cancel(run_id).cancelling
    api.add_worker(heard_ago=60)
    assert next(client.runs()).health == next(client.workers()).health == "unknown"
    assert list(client.handlers()) == []
    assert client.release(run_id).state == "lost"


def test_lists_merge_states_in_order_under_every_filter(api, client):
    api.save(*({"name": name, "handler": name, "labels": {"team": name}} for name in ("a", "A")))
    made = [api.trigger("aA"[number % 2]) for number in range(18)]
    for run_id in made[::3]:
        api.fail(run_id)
    for run_id in made[1::3]:
        api.end(run_id)
    api.change(update(tables.runs).where(tables.runs.c.id.in_(made[5:12])).values(parent_id=made[0]))
    everything = list(client.runs())
    assert ids(everything) == made[::-1]
    cases = [
        ({"job": "a"}, lambda run: run.job == "a"),
        ({"job": "a", "state": "failed"}, lambda run: run.job == "a" and run.state == "failed"),
        ({"state": "failed,QUEUED"}, lambda run: run.state != "succeeded"),
        ({"parent": made[0]}, lambda run: run.id in made[5:12]),
        ({"parent": made[0], "job": "A"}, lambda run: run.id in made[5:12] and run.job == "A"),
        ({"label": "team=A"}, lambda run: run.job == "A"),
        ({"handler": "a", "reason": "error"}, lambda run: run.job == "a" and run.state == "failed"),
        ({"job": "", "state": "", "parent": ""}, lambda run: True),
    ]
    for query, matches in cases:
        for order in ("newest", "oldest"):
            seen, cursor = [], ""
            while cursor is not None:
                page = api.http.get("/runs", params=query | {"limit": 2, "cursor": cursor, "order": order}).json()
                seen, cursor = seen + [run["id"] for run in page["items"]], page["next_cursor"]
            assert seen == sorted(ids(filter(matches, everything)), reverse=order == "newest"), query


def test_output_is_read_in_order_and_followed_to_the_end(api, client):
    token = api.claim(run_id := api.submit("h"))

    def write(*numbers):
        chunks = [{"run_id": run_id, "attempt": 1, "chunk": number, "text": f"{number}\n"} for number in numbers]
        api.backend.write(lambda tx: output.append(tx, chunks, [{"id": run_id, "token": token, "progress": "0.5"}]))

    write(*range(150))
    assert [int(chunk.text) for chunk in client.output(run_id)] == list(range(150))
    assert client.run(run_id).progress == 0.5
    follower = client.output(run_id, follow=True)
    assert [next(follower).text for _ in range(150)][-1] == "149\n"
    write(150)
    api.end(run_id, token=token)
    assert [chunk.text for chunk in follower] == ["150\n"]


def test_dead_letters_are_grouped_and_handled_in_batches(api, client):
    api.save({"name": "a", "handler": "h"})
    timeouts = [api.fail(api.trigger("a"), f"Timeout: order {number}") for number in range(5)]
    others = [api.fail(api.submit("h")) for _ in range(3)]
    fine = api.end(api.submit("h"))
    groups = [(group.group, group.count, group.latest.id) for group in client.dead_letter_groups()]
    assert groups == [("h: Timeout: order #", 5, timeouts[-1]), ("h: ValueError: boom", 3, others[-1])]
    assert ids(client.dead_letters(job="a")) == ids(client.dead_letters(group=groups[0][0])) == timeouts[::-1]

    with pytest.raises(Invalid, match="must say which"):
        client.discard_dead_letters()
    assert client.rerun_dead_letters(group=groups[0][0], limit=2).count == 5
    assert ids(client.runs(state="queued")) == timeouts[::-1]
    handled = client.rerun_dead_letters(ids=[fine, others[0]])
    assert (handled.count, ids(handled.refused), client.run(fine).state) == (1, [fine], "succeeded")
    assert client.discard(others[1]).state == "failed"
    assert ids(client.dead_letters()) == [others[2]]
    assert client.discard_dead_letters(all=True).count == 1
    assert ids(client.dead_letters(state="failed")) == []


def test_counting_a_huge_group_stops_and_says_so(api, monkeypatch):
    for summary in "aaaab":
        api.fail(api.submit("h"), summary)
    monkeypatch.setattr(dead_letters, "COUNTED", 2)
    first = api.backend.read(dead_letters.list_groups)
    second = api.backend.read(lambda tx: dead_letters.list_groups(tx, cursor=first["next_cursor"]))
    groups = [(group["group"], group["count_is_partial"]) for group in first["items"] + second["items"]]
    assert (groups, second["next_cursor"]) == ([("h: a", True), ("h: b", False)], None)
