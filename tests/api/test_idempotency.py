"""Calls that create something other than one run. Their replies are not stored, so a repeat is refused."""

from concurrent.futures import ThreadPoolExecutor

from steadybeat.store.alerts import receivers
from steadybeat_api.creating import KEY
from steadybeat_api.resources import ROUTES


def post(api, path, body=None, key="k"):
    return api.http.post(path, json=body, headers={KEY: key})


def test_every_post_that_creates_takes_a_key():
    creating = [route for route in ROUTES if route.method == "POST" and route.statuses[0] in (201, 202)]
    assert [route.name for route in creating if KEY not in route.headers] == ["check_release"]  # Repeats join.


def test_a_repeat_makes_no_second_token_even_after_a_revocation(api, client):
    body = {"name": "deploy", "role": "viewer"}
    with ThreadPoolExecutor(4) as pool:
        replies = sorted(pool.map(lambda _: post(api, "/tokens", body), range(4)), key=lambda reply: reply.status_code)
    assert [reply.status_code for reply in replies] == [201, 409, 409, 409]
    assert api.http.get("/me", headers={"Authorization": f"Bearer {replies[0].json()['token']}"}).is_success

    client.revoke_token("deploy")
    assert "revoke 'deploy' and use a new key" in post(api, "/tokens", body).text
    assert "different request" in post(api, "/tokens", body | {"name": "other"}).text
    assert [token.state for token in client.tokens() if token.name in ("deploy", "other")] == ["revoked"]


def test_a_refused_call_does_not_use_up_its_key(api):
    assert post(api, "/tokens", {"name": "admin", "role": "viewer"}).status_code == 409
    api.backend.write(lambda tx: receivers.register(tx, {"json-1": {}}))
    assert [post(api, "/alerts/test", key=key).status_code for key in "kkn"] == [202, 409, 202]


def test_a_repeat_does_not_rerun_what_has_failed_again(api, client):
    api.add_worker()
    run_id = api.fail(client.submit("h").id)
    assert post(api, "/dead-letters/rerun", {"all": True}).json()["count"] == 1
    api.fail(run_id)
    assert post(api, "/dead-letters/rerun", {"all": True}).status_code == 409
    assert client.run(run_id).state == "failed"
