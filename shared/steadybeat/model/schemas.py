"""The one set of schemas behind the API, job files and decorators."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, TypeVar, get_args

import orjson
from marshmallow import ValidationError

from steadybeat.model import data, limits, schedules, workflows
from steadybeat.model.built_in import BUILT_IN, check_arguments
from steadybeat.model.errors import Invalid
from steadybeat.model.fields import (
    Arguments,
    BackoffField,
    Checked,
    Choice,
    Flag,
    Labels,
    Lease,
    Moment,
    Name,
    Seconds,
    Strict,
    Text,
    Whole,
    first_problem,
    present,
)
from steadybeat.model.policy import Concurrency, Misfire, dump_policy, load_policy
from steadybeat.model.specs import JobSpec, Submission
from steadybeat.model.workflows import On

T = TypeVar("T")


class ScheduleField(Checked):
    def __init__(self, doc: str, required: bool = False) -> None:
        parts = {name: {"type": "string"} for name in ("cron", "timezone", "dialect", "at", "start", "end")}
        parts |= {name: {"type": "number"} for name in ("every", "delay")}
        super().__init__({"type": "object", "properties": parts}, doc, required)

    def parse(self, value: Any) -> str:
        return data.canonical(schedules.normalise(value))


class AttemptPolicySchema(Strict):
    queue = Name("Only workers that serve this queue take the run.", length=100)
    priority = Whole(0, 9, "Higher goes first within a queue. Default 5.")
    pool = Name("The pool whose limits each attempt counts against.")
    idempotent = Flag("Safe to stop and repeat. Buys retries, quick recovery and shared event loops.")
    retries = Whole(0, 1000, "Further attempts after a failure. Needs idempotent.")
    backoff = BackoffField('Seconds between attempts, "exponential", or {"kind", "delay", "cap"}.')
    timeout = Seconds(0.01, "Seconds per attempt.")
    stop_grace = Seconds(0, "Seconds between the catchable stop and the kill. Default 5.", high=3600)
    lease = Lease('Seconds of worker silence before the run counts as lost, or "manual".')


class RunPolicySchema(AttemptPolicySchema):
    shards = Whole(1, limits.SHARDS, "Run as this many children, each of which knows its number and the total.")
    expires = Seconds(0.01, "Skip the run if it has not started this many seconds after it was due.")


class JobPolicySchema(RunPolicySchema):
    concurrency = Choice(get_args(Concurrency), "What a trigger does while an earlier run is unfinished.")
    misfire = Choice(get_args(Misfire), "What happens to instants that passed with no scheduler.")
    misfire_grace = Seconds(1, "Seconds without a scheduler before an instant counts as missed. Default 60.")
    catch_up_limit = Whole(1, limits.CATCH_UP, "How many of the latest missed instants catch_up runs. Default 100.")
    spread = Seconds(0, "Start each run at a stable offset within this many seconds of its instant.")
    calendar = Name("The calendar whose excluded times apply.")
    on_excluded = Choice(("skip", "move"), "What happens to an instant that the calendar excludes.")
    pause_after_failures = Whole(1, 1_000_000, "Pause the job after this many failed or lost runs in a row.")
    alert_after_skips = Whole(0, 100, "Alert after this many runs in a row gave way to an earlier one. Default 5.")
    alert_if_late = Seconds(1, "Alert when a run has not started this many seconds after it was due.")
    alert_if_longer = Seconds(1, "Alert when a run has been running for this many seconds.")
    alert_if_no_success = Seconds(1, "Alert when no run has succeeded for this many seconds.")


class _ActionSchema(AttemptPolicySchema):
    handler = Name(required=True)
    args = Arguments("")


class _Compensation(Checked):
    _schema = _ActionSchema()

    def parse(self, value: Any) -> dict[str, Any]:
        return _as_written(self._schema.load({"handler": value} if isinstance(value, str) else value))


class _Needs(Checked):
    _name, _on = Name(), Choice((On.SUCCESS, On.FAILURE, On.ALWAYS))

    def parse(self, value: Any) -> dict[str, str]:
        if isinstance(value, dict):
            return {self._name.parse(name): self._on.parse(on) for name, on in value.items()}
        return {self._name.parse(name): On.SUCCESS for name in (value if isinstance(value, list | tuple) else [value])}


class _StepSchema(_ActionSchema):
    name = Name(required=True, length=100)
    needs = _Needs({})
    optional = Flag()
    compensate = _Compensation({})


class Steps(Checked):
    _schema = _StepSchema()

    def parse(self, value: Any) -> str:
        if not isinstance(value, list | tuple) or not 0 < len(value) <= limits.STEPS:
            raise ValidationError(f"must be a list of 1 to {limits.STEPS:,} steps, each with a name and a handler")
        steps, edges = [], 0
        for index, raw in enumerate(value):
            try:
                step = _as_written(self._schema.load(raw))
            except ValidationError as error:
                raise ValidationError({index: error.messages}) from None
            steps.append({"name": step["name"]} | step)
            if (edges := edges + len(step.get("needs", ()))) > limits.EDGES:
                raise ValidationError(f"has more than {limits.EDGES:,} needs; join wide layers through one step")
        workflows.check_graph(steps)
        try:
            return data.dump(steps, limits.STEPS_BYTES)
        except ValueError as error:
            raise ValidationError(f"cannot be stored: {error}; pass references to the data") from None


def _as_written(action: dict[str, Any]) -> dict[str, Any]:
    return action | {"args": data.load(action["args"])} if "args" in action else action


class WorkSchema(Strict):
    handler = Name("The name of the code to run. Required unless there are steps.")
    steps = Steps(
        {"type": "array", "items": {"type": "object"}},
        "A workflow. Each step has name and handler, and may have args, needs, optional, compensate and policies.",
    )
    args = Arguments("Keyword arguments, or a list of positional ones.")
    ordering_key = Text("Runs with one key go one at a time, in the order of their creation.")
    labels = Labels("Your own names and values, to filter by.")


class _SubmissionFields(WorkSchema):
    key = Text("Names an item within its batch.")
    run_at = Moment("Not before this time. Default now.")


class _JobFields(WorkSchema):
    name = Name(required=True)
    schedule = ScheduleField("One of cron, every, at or delay. None: manual only.")
    description = Text(length=limits.DESCRIPTION_LENGTH)
    paused = Flag("Create the job paused. It never pauses or resumes a job that exists.")


class SubmissionSchema(_SubmissionFields, RunPolicySchema):
    pass


class JobSchema(_JobFields, JobPolicySchema):
    pass


class Loader:
    """Validates by a schema's fields. A bulk request repeats few policies, so each is checked once."""

    def __init__(self, schema: Strict, policy_schema: Strict) -> None:
        self._fields = schema.load_fields
        self._required = [name for name, field in self._fields.items() if field.required]
        self._policy_schema = policy_schema
        self._known_policy = lru_cache(maxsize=1024)(lambda text: self._policy(orjson.loads(text)))

    def __call__(self, raw: object) -> dict[str, Any]:
        values: dict[str, Any] = {}
        policy: dict[str, Any] = {}
        name = ""
        try:
            for name, value in present(raw, self._fields).items():
                if name in self._policy_schema.load_fields:
                    policy[name] = value
                else:
                    values[name] = self._fields[name].deserialize(value)
        except ValidationError as error:
            raise first_problem({name or error.field_name: error.messages}) from None
        for name in self._required:
            if name not in values:
                raise Invalid(name, "is required; add it")
        if values.get("handler") in BUILT_IN:
            check_arguments(values["handler"], data.load(values.get("args", "{}")))
        try:
            values["policy"] = self._known_policy(data.canonical(policy))
        except (TypeError, ValueError, RecursionError):  # Not JSON, so the schema has something to say.
            values["policy"] = self._policy(policy)
        if "steps" in values or "shards" in policy:
            _check_parent(values)
        elif "handler" not in values:
            raise Invalid("handler", _NO_HANDLER)
        return values

    def _policy(self, raw: dict[str, Any]) -> str:
        policy = self._policy_schema.checked(raw)
        _check_retries("retries", policy.get("retries", 0), policy.get("idempotent", False))
        return dump_policy(policy)


def _check_retries(field: str, retries: int, idempotent: bool) -> None:
    if retries and not idempotent:
        raise Invalid(field, f"{retries} needs idempotent: true, because a retry may repeat work that partly happened")
    if retries > (ceiling := max_retries()):
        raise Invalid(field, f"{retries} is over the ceiling of {ceiling}; lower it or raise {_MAX_RETRIES}")


def _check_parent(values: dict[str, Any]) -> None:
    policy = load_policy(values["policy"])
    if "steps" in values:
        if "handler" in values or policy.shards:
            raise Invalid("shards" if policy.shards else "handler", "does not go with steps; remove one of them")
        for index, step in enumerate(data.load(values["steps"])):
            for path, action in ((index, step), (f"{index}.compensate", step.get("compensate", {}))):
                idempotent = action.get("idempotent", policy.idempotent)
                _check_retries(f"steps.{path}.retries", action.get("retries", 0), idempotent)
                if action.get("handler") in BUILT_IN:
                    try:
                        check_arguments(
                            action["handler"], (step | action).get("args", data.load(values.get("args", "{}")))
                        )
                    except Invalid as error:
                        raise Invalid(f"steps.{path}.{error.field}", error.message) from None
    elif "handler" not in values:
        raise Invalid("handler", _NO_HANDLER)
    values.setdefault("handler", None)
    check_fan_out(values.get("args", "{}"), policy.shards, values.get("steps"))


def copies_of_arguments(shards: int | None, steps: str | None) -> int:
    """Each shard, and each step with none of its own, gets one."""
    return shards or sum("args" not in action for action in workflows.actions(steps))


def check_fan_out(args: str, shards: int | None, steps: str | None) -> None:
    copies = copies_of_arguments(shards, steps)
    if copies * len(args) > limits.FAN_OUT_BYTES:
        size = f"{copies:,} copies of {len(args):,} bytes are over the limit of {limits.FAN_OUT_BYTES:,}"
        raise Invalid("args", f"{size}; pass a reference to the data")


_MAX_RETRIES = "STEADYBEAT_MAX_RETRIES"
_NO_HANDLER = "is required; add it, or steps for a workflow"
_job = Loader(JobSchema(), JobPolicySchema())
_submission = Loader(SubmissionSchema(), RunPolicySchema())
_job_policy = JobPolicySchema()
_ONLY_FOR_JOBS = _job_policy.load_fields.keys() - RunPolicySchema().load_fields.keys()


def max_retries() -> int:
    setting = os.environ.get(_MAX_RETRIES) or "5"
    if not setting.isdecimal():
        raise Invalid(_MAX_RETRIES, f"must be a whole number, not {setting!r}")
    return int(setting)


def load_job(raw: object) -> JobSpec:
    return JobSpec(**_job(raw))


def load_submission(raw: object) -> Submission:
    """A policy that only jobs have may be null or its default."""
    if isinstance(raw, dict) and not _ONLY_FOR_JOBS.isdisjoint(raw):
        given = {name: value for name, value in raw.items() if name in _ONLY_FOR_JOBS}
        for name in data.load(dump_policy(_job_policy.checked(given))):
            raise Invalid(name, "applies only to jobs; remove it. A submission can have an ordering_key, and expires")
        raw = {name: value for name, value in raw.items() if name not in given}
    return Submission(**_submission(raw))


def load_items(load: Callable[[object], T], items: Iterable[object], unique: str) -> list[T]:
    """Load a bulk request, in which the attribute `unique` must be present and distinct."""
    loaded: dict[str, T] = {}
    for index, raw in enumerate(items):
        try:
            item = load(raw)
            identity = getattr(item, unique)
            if identity is None:
                raise Invalid(unique, "is required; give each item its own")
            if identity in loaded:
                raise Invalid(unique, f"{identity!r} appears twice; give each item its own")
        except Invalid as error:
            raise Invalid(f"items.{index}.{error.field}", error.message) from None
        loaded[identity] = item
    return list(loaded.values())
