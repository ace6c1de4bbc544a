"""One test, since every case takes the same half minute of real time."""

import time

import httpx

from steadybeat.runtime.loops import STUCK_SECONDS
from tests.faults.watching import start_all, started, submit_and_lose_the_message, worker
from tests.servers import HOST, free_port, wait_until


def test_a_service_that_hangs_turns_bad_and_one_that_waits_out_a_30_second_outage_does_not(cluster, via_proxy):
    ports = {}

    def health(name):
        ports[name] = free_port()
        return "--health-port", ports[name]

    def problems(name, path="healthz"):
        reply = httpx.get(f"http://{HOST}:{ports[name]}/{path}", trust_env=False, timeout=30)
        assert reply.is_success == (not reply.json()["problems"])
        return " ".join(reply.json()["problems"])

    def ailing(name):
        return worker(cluster, *health(name), "--queues", name, "--app", "tests.faults.ailments", slots=1, AILMENT=name)

    (hanging, hung), (database, no_database), (broker, no_broker) = via_proxy(), via_proxy(), via_proxy("broker")
    start_all(
        cluster.start("scheduler", *health("hung"), **hung),
        cluster.start("scheduler", *health("scheduler without database"), **no_database),
        cluster.start("scheduler", *health("healthy")),
        worker(cluster, *health("worker without database"), "--queues", "a", **no_database),
        worker(cluster, *health("worker without broker"), "--queues", "b", slots=1, **no_broker),
        worker(cluster, *health("busy"), "--queues", "c", slots=1),
        ailing("stuck"),
        ailing("deaf"),
    )
    held = [started(cluster, cluster.submit("hold", queue=queue)) for queue in "ac"]
    (cluster.folder / "hang").touch()
    hanging.stall()
    database.refuse()
    broker.refuse()
    began = time.monotonic()
    waiting = [cluster.submit("echo", queue=queue) for queue in "abc"]
    cluster.submit("echo", queue="deaf")

    swept = submit_and_lose_the_message(cluster)
    assert wait_until(lambda: cluster.backend.broker.take("default")).run_ids == [swept]
    sound = ports.keys() - {"hung", "stuck", "deaf"}
    while time.monotonic() - began < 30:
        assert {name: problems(name) for name in sound} == dict.fromkeys(sound, "")
        time.sleep(1)
    assert STUCK_SECONDS < 30 and "the fire loop is stuck" in problems("hung")
    wait_until(lambda: "Celery loop is stuck" in problems("stuck") and "intake is stuck" in problems("deaf"))
    assert problems("scheduler without database", "readyz") and problems("worker without database", "readyz")

    (cluster.folder / "go").touch()
    for proxy in (hanging, database, broker):
        proxy.heal()
    assert {cluster.wait(run_id).state for run_id in held + waiting} == {"succeeded"}
    wait_until(lambda: not any(problems(name, "readyz") for name in {*sound, "hung"}))
