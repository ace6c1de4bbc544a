"""Every way in which a handler can end, for comparing a Trial with a worker."""

import steadybeat

RAISED = {
    "error": ValueError("password=hunter22 is wrong"),
    "retry": steadybeat.Retry(after=0),
    "fail": steadybeat.Fail("no"),
    "skip": steadybeat.Skip("nothing"),
}
RETURNED = {"value": {1: (2, 3)}, "unstorable": {1, 2}, "bad_state": steadybeat.Continue({1, 2})}
WAYS = [*RAISED, *RETURNED, "steps"]


def end(how):
    run = steadybeat.current_run()
    if how == "steps":
        return steadybeat.Continue((run.step,)) if run.step < 3 else run.state
    if how in RAISED:
        raise RAISED[how]
    return RETURNED[how]


steadybeat.handler("trial.plain")(lambda how: end(how))
steadybeat.handler("trial.stepped", stepped=True)(end)


@steadybeat.handler("trial.coroutine")
async def coroutine(how):
    return end(how)
