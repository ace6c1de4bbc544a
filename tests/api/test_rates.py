import httpx
import pytest

import steadybeat
from steadybeat.model import limits
from steadybeat.store import tokens
from steadybeat_api.rates import Allowance


def test_an_allowance_takes_a_burst_and_then_its_rate():
    allowance = Allowance(4)
    assert [allowance.spend("a", 0) for _ in range(42)] == [0] * 40 + [1, 1]
    assert allowance.spend("b", 0) == 0
    assert [allowance.spend("a", 1) for _ in range(5)] == [0, 0, 0, 0, 1]
    slow = Allowance(1 / 64)
    assert [slow.spend("a", now) for now in (0, 4, 64)] == [0, 60, 0]
    assert not any(Allowance(0).spend("a", 0) for _ in range(2))


def test_thousands_of_calls_a_second_are_never_refused():
    allowance = Allowance(limits.CALLS_A_SECOND)
    assert not any(allowance.spend("a", call / 4_900) for call in range(200_000))


def test_the_quietest_keys_are_forgotten():
    allowance = Allowance(0.1, most_keys=10)
    allowance.spend("busy", 0)
    assert all(allowance.spend("busy", 0) and not allowance.spend(str(key), 0) for key in range(1_000))
    assert len(allowance._paid_until) == 10


def test_the_api_refuses_and_the_client_waits(make_cluster, tmp_path):
    cluster = make_cluster(f"sqlite:///{tmp_path}/steadybeat.db", f"filesystem://{tmp_path}/broker")
    cluster.environment["STEADYBEAT_API_RATE"] = "0.5"
    url, token = cluster.client.url, cluster.environment["STEADYBEAT_TOKEN"]
    other = cluster.backend.write(lambda tx: tokens.create(tx, "other", "viewer", "tests"))

    with httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=60) as http:
        replies = [http.get("/me", headers={"Authorization": "Bearer wrong"}) for _ in range(30)]
    refused = next(reply for reply in replies if reply.status_code != 401)
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")
    assert refused.headers["Retry-After"] in ("1", "2")

    described = steadybeat.Client(url, other).request("GET", "/openapi.json")["paths"]["/api/v1/me"]["get"]
    assert described["responses"]["429"]["headers"].keys() == {"Retry-After"}

    hasty = steadybeat.Client(url, token, retries=0)
    assert hasty.me().name == "tester"  # The same address, with a good token.
    with pytest.raises(steadybeat.RateLimited, match="STEADYBEAT_API_RATE"):
        for _ in range(100):
            hasty.me()
    assert steadybeat.Client(url, other, retries=0).me().name == "other"
    # One retry is enough only if it waits as long as it was told to. This call is not one that is safe to repeat.
    steadybeat.Client(url, token, retries=1).create_token("new", "viewer")
