import pytest

from steadybeat import Conflict, step
from steadybeat.model.schemas import load_submission
from steadybeat.store import admission, claims, run_controls, submissions

ORDER = [
    step("check"),
    step("stock", needs="check", compensate="give_back"),
    step("charge", needs="check", compensate="refund"),
    step("create", needs=["stock", "charge"]),
]


def inputs(stage, run, key):
    (queued,) = stage.backend.read(lambda tx: claims.read_pack(tx, [stage.children(run)[key].id]))
    return {end.name: end.result for end in queued.inputs}


def test_a_join_runs_after_all_it_needs_with_their_results(stage, client):
    run = client.submit_workflow(ORDER, {"order": 7}, priority=8)
    assert stage.queued(run) == ["check"]
    stage.succeed(run, "check")
    assert stage.queued(run) == ["stock", "charge"]
    stage.succeed(run, "stock", result="1")
    assert stage.queued(run) == ["charge"]
    stage.succeed(run, "charge", result="2")
    assert inputs(stage, run, "create") == {"stock": "1", "charge": "2"}
    stage.succeed(run, "create", result='"made"')
    ended = client.run(run)
    assert (ended.state, ended.result) == ("succeeded", {"create": "made"})
    assert ended.graph[3].needs == {"stock": "success", "charge": "success"}
    shared = {(each.trace_id, each.scheduled_for, each.args, each.priority) for each in stage.runs()}
    assert len(shared) == 1


def test_a_failure_cancels_stops_or_waits_for_each_other_step(stage, client):
    steps = [step("bad"), step("safe", idempotent=True), step("unsafe"), step("queued"), step("later", needs="unsafe")]
    run = client.submit_workflow([*steps, step("undoable", idempotent=True, compensate="undo")])
    ids = {key: child.id for key, child in stage.children(run).items()}
    tokens = {key: stage.claim(ids[key]) for key in ("safe", "unsafe", "undoable")}
    stage.fail(run, "bad")
    assert {key for key, child in stage.children(run).items() if child.stop} == {"safe"}
    assert {key for key, state in stage.states(run).items() if state == "cancelled"} == {"queued", "later"}
    for key, outcome in (("safe", "cancelled"), ("undoable", "succeeded"), ("unsafe", "succeeded")):
        assert (client.run(run).state, stage.queued(run)) == ("running", [])
        stage.end(ids[key], outcome, tokens[key])
    stage.succeed(run, "undoable/undo")
    ended = client.run(run)
    assert (ended.state, ended.reason, ended.detail) == ("failed", "step_failed", "step bad failed: ValueError: boom")
    assert stage.counts(run) == {"total": 7, "succeeded": 3, "failed": 1, "cancelled": 3}
    assert stage.dead_letters() == [run.id]


def test_compensations_run_in_reverse_and_a_rerun_redoes_what_they_undid(stage, client):
    run = client.submit_workflow(ORDER)
    for suffix in ("/undo", "/undo-2"):
        stage.succeed(run, *(["check"] if suffix == "/undo" else []), "charge", "stock", result="5")
        stage.fail(run, "create")
        assert (stage.queued(run), inputs(stage, run, "stock" + suffix)) == (["stock" + suffix], {"stock": "5"})
        stage.succeed(run, "stock" + suffix)
        assert inputs(stage, run, "charge" + suffix) == {"charge": "5"}
        with pytest.raises(Conflict, match="still running"):
            client.rerun(stage.children(run)["create"].id)
        stage.succeed(run, "charge" + suffix)
        assert client.run(run).state == "failed"
        with pytest.raises(Conflict, match="has done its work"):
            client.rerun(stage.children(run)["stock" + suffix].id)
        client.rerun(run)
        assert (stage.queued(run), stage.dead_letters()) == (["stock", "charge"], [])
    stage.succeed(run, "stock", "charge", "create")
    assert (client.run(run).state, stage.counts(run)) == ("succeeded", {"total": 8, "succeeded": 8})
    assert [node.undoes for node in client.run(run).graph[4:6]] == ["stock", "charge"]


def test_a_failed_compensation_is_retried_before_anything_goes_forward(stage, client):
    run = client.submit_workflow(ORDER)
    stage.succeed(run, "check", "charge", "stock")
    stage.fail(run, "create", "stock/undo")
    stage.succeed(run, "charge/undo")
    assert client.run(run).reason == "compensation_failed"
    with pytest.raises(Conflict, match="stock/undo did not succeed"):
        client.rerun(stage.children(run)["create"].id)
    client.rerun(run)
    assert stage.queued(run) == ["stock/undo"]
    stage.succeed(run, "stock/undo")
    assert (client.run(run).reason, stage.dead_letters()) == ("step_failed", [run.id])


def test_a_cancel_stops_the_steps_and_undoes_the_completed(stage, client):
    run = client.submit_workflow([*ORDER, step("tidy", always_after="create")])
    stage.succeed(run, "check", "stock")
    client.cancel(run)
    assert stage.queued(run) == ["stock/undo"]
    stage.succeed(run, "stock/undo")
    assert (client.run(run).state, stage.dead_letters()) == ("cancelled", [])
    client.rerun(run)
    assert stage.queued(run) == ["stock", "charge"]
    assert stage.counts(run) == {"total": 6, "unfinished": 4, "succeeded": 2}


def test_edges_fire_on_success_failure_or_always(stage, client):
    steps = [
        step("a"),
        step("b", needs="a"),
        step("alert", on_failure_of="b"),
        step("page", needs="alert"),
        step("tidy", always_after="b"),
    ]
    run = client.submit_workflow(steps)
    stage.fail(run, "a")
    assert stage.queued(run) == ["alert", "tidy"]
    stage.succeed(run, "alert", "page", "tidy")
    assert client.run(run).state == "failed"
    client.rerun(run)
    stage.succeed(run, "a", "b", "tidy")
    assert (client.run(run).state, stage.counts(run)) == ("succeeded", {"total": 5, "succeeded": 3, "skipped": 2})


def test_an_optional_step_may_fail(stage, client):
    run = client.submit_workflow([step("a", optional=True), step("b", needs="a"), step("fallback", on_failure_of="a")])
    stage.fail(run, "a")
    stage.succeed(run, "b", "fallback")
    assert (client.run(run).state, stage.dead_letters()) == ("succeeded", [])
    client.rerun(run, children="failed")
    assert stage.states(run) == {"a": "queued", "b": "pending", "fallback": "pending"}


def test_a_step_stops_its_chain_with_a_reason(stage, client):
    chain = [step("h", name=f"s{n}", needs=[f"s{n - 1}"] * (n > 0)) for n in range(30)]
    run = client.submit_workflow([*chain, step("other")])
    stage.succeed(run, "s0", outcome="skipped", reason="handler_skipped", summary="sold out")
    assert stage.children(run)["s29"].detail == "step s0 stopped the chain: sold out"
    stage.succeed(run, "other")
    ended = client.run(run)
    assert (ended.state, ended.reason, ended.detail) == ("succeeded", "chain_stopped", stage.children(run)["s1"].detail)
    assert stage.counts(run) == {"total": 31, "succeeded": 1, "skipped": 30}


def test_an_unstorable_result_fails_the_step_that_needs_it(stage, client):
    run = client.submit_workflow([step("a"), step("b", needs="a"), step("c", needs="b")])
    stage.succeed(run, "a", result='{"$unstorable":"too large"}')
    assert stage.states(run) == {"a": "succeeded", "b": "failed", "c": "cancelled"}
    assert (stage.children(run)["b"].reason, client.run(run).state) == ("result_unstorable", "failed")
    client.rerun(stage.children(run)["a"].id)
    stage.succeed(run, "a", "b", "c")
    assert client.run(run).succeeded


def test_the_whole_holds_the_key_and_each_step_takes_the_pool(stage, client):
    client.put_pool("one", capacity=1)
    first, second = (client.submit_workflow([step("a"), step("b")], ordering_key="k", pool="one") for _ in range(2))
    assert [node.state for node in client.run(second).graph] == [None, None]
    for key in "ab":
        assert (stage.queued(first), client.run(second).reason) == ([key], "waiting_for_key")
        stage.succeed(first, key, token=stage.enter(stage.children(first)[key].id))
    assert stage.queued(second) == ["a"]


def test_a_workflow_job_reads_back_as_it_was_saved(stage, client):
    saved = client.put_job("flow", steps=[step("a", args={"password": "hunter2222"}, backoff=3), *ORDER])
    assert client.put_job("flow", saved).revision == 1
    run = client.trigger("flow")
    stage.succeed(run, "a", "check", "stock", "charge", "create", result='"hunter2222"')
    assert "hunter2222" not in str([stage.viewer.job("flow").raw, stage.viewer.run(run).raw])


def test_a_workflow_cancelled_before_it_made_its_steps_can_be_rerun(stage, client):
    run = stage.backend.database.write(lambda tx: submissions.submit(tx, load_submission({"steps": ORDER})))
    stage.backend.write(lambda tx: run_controls.cancel(tx, run, "tests"))
    assert (client.run(run).state, stage.states(run)) == ("cancelled", {})
    client.rerun(run)
    stage.succeed(run, "check", "stock", "charge", "create")
    assert client.run(run).succeeded


def test_a_step_with_a_compensation_keeps_its_retries_after_another_fails(stage, client):
    run = client.submit_workflow([step("bad"), step("a", compensate="undo", idempotent=True, retries=1, backoff=0)])
    stage.fail(run, "a", "bad")
    stage.succeed(run, "a")
    assert stage.queued(run) == ["a/undo"]


def test_deleting_a_job_cancels_its_parents_unless_a_child_has_begun(stage, client):
    client.put_job("flow", steps=ORDER)
    client.put_job("sharded", handler="part", shards=3)
    waiting, begun, sharded = map(client.trigger, ("flow", "flow", "sharded"))
    stage.succeed(begun, "check")
    for job in ("flow", "sharded"):
        client.delete_job(job)
    for run in (waiting, sharded):
        assert (stage.run(run.id).state, stage.run(run.id).reason) == ("cancelled", "cancelled_before_start")
        assert set(stage.states(run).values()) == {"cancelled"}
    stage.succeed(begun, "stock", "charge", "create")
    assert client.run(begun).succeeded


def test_a_parent_expires_only_if_no_child_has_begun(stage, client):
    waiting, begun = (client.submit_workflow(ORDER, expires=600) for _ in range(2))
    sharded = client.submit("part", shards=3, expires=600)
    stage.succeed(begun, "check")

    def expire_later(tx):
        tx.now += 601_000_000
        admission.expire_due(tx, 100)

    stage.backend.write(expire_later)
    stage.sweep()
    for run in (waiting, sharded):
        assert (stage.run(run.id).state, stage.run(run.id).reason) == ("skipped", "expired")
        assert set(stage.states(run).values()) == {"cancelled"}
    assert stage.queued(begun) == ["stock", "charge"]
    assert not any(run.expires_at for run in stage.runs())
    client.rerun(waiting)
    assert stage.queued(waiting) == ["check"]
