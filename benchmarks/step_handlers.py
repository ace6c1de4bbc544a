import steadybeat
from steadybeat import Continue, Park, current_run


@steadybeat.handler("count", stepped=True)
def count(to):
    step = current_run().step
    return Continue({"at": step}) if step < to else None


@steadybeat.handler("count_async", stepped=True)
async def count_async(to):
    return count(to)


@steadybeat.handler("park", stepped=True)
async def park():
    return Park({"at": current_run().step})
