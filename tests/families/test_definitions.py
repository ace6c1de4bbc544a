import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadybeat import Invalid, step
from steadybeat.model import limits
from steadybeat.model.schemas import load_submission


def named(count, **fields):
    return [step("h", name=f"s{n}", **fields) for n in range(count)]


@pytest.mark.parametrize(
    ("fields", "field", "problem"),
    [
        ({"steps": [step("a", needs="b"), step("b", needs="a")]}, "steps", "a needs b needs a"),
        ({"steps": [step("a", needs="a")]}, "steps", "a needs a"),
        ({"steps": [step("load"), step("b", needs="laod")]}, "steps.1.needs", "did you mean 'load'"),
        ({"steps": [step("a"), step("a")]}, "steps.1.name", "appears twice"),
        ({"steps": [step("a", name="a/undo")]}, "steps.0.name", "not a valid name"),
        ({"steps": [step("a"), {"name": "b", "handler": "h", "needs": {"a": "fail"}}]}, "steps.1.needs", "failure"),
        ({"steps": [{"name": "a"}]}, "steps.0.handler", "required"),
        ({"steps": [step("a", retries=1)]}, "steps.0.retries", "needs idempotent"),
        ({"steps": [step("a", compensate={"handler": "u", "retries": 1})]}, "steps.0.compensate.retries", "idempotent"),
        ({"steps": [step("a", ordering_key="k")]}, "steps.0.ordering_key", "unknown field"),
        ({"steps": [step("command")]}, "steps.0.args.command", "required"),
        ({"steps": []}, "steps", "1 to 1,000"),
        ({"steps": named(limits.STEPS + 1)}, "steps", "1 to 1,000"),
        ({"steps": named(200, needs=[f"t{n}" for n in range(60)])}, "steps", "10,000 needs"),
        ({"steps": named(1), "handler": "h"}, "handler", "does not go with steps"),
        ({"steps": named(1), "shards": 2}, "shards", "does not go with steps"),
        ({"shards": 2}, "handler", "required"),
        ({"handler": "h", "shards": 5000, "args": ["x" * 9000]}, "args", "5,000 copies"),
    ],
)
def test_what_could_never_run_is_refused(fields, field, problem):
    with pytest.raises(Invalid, match=problem) as refusal:
        load_submission(fields)
    assert refusal.value.field == field


@given(st.lists(st.sets(st.integers(0, 5), max_size=2), min_size=6, max_size=6))
def test_a_graph_is_accepted_exactly_if_every_step_can_start(needs):
    done = set()
    for _ in needs:
        done |= {index for index, needed in enumerate(needs) if needed <= done}
    steps = [step("h", name=str(index), needs=map(str, needed)) for index, needed in enumerate(needs)]
    if len(done) == len(needs):
        assert load_submission({"steps": steps}).steps
    else:
        with pytest.raises(Invalid, match="could ever start"):
            load_submission({"steps": steps})
