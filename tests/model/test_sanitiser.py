import json
import string
import uuid
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steadybeat.model.sanitiser import Sanitiser, secrets_in

clean = Sanitiser()
KEY_BLOCK = "-----BEGIN RSA PRIVATE KEY-----\nbm90IGEga2V5\nYXQgYWxs\n-----END RSA PRIVATE KEY-----"
FRAME = 'Traceback (most recent call last):\n  File "/app/token.py", line 12, in login\n    '
any_text = st.text(st.characters(exclude_categories=[]) | st.sampled_from("\0\ud800=:\"'"))


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("password=hunter2 user=ann", "password=*** user=ann"),
        ("DB_PASSWORD: p@ss,w0rd", "DB_PASSWORD: ***"),
        ("PGPASSWORD=hunter2 psql", "PGPASSWORD=*** psql"),
        ("GET /a?access_token=abc&page=2", "GET /a?access_token=***&page=2"),
        ("Server=db;Pwd=abc;Database=x", "Server=db;Pwd=***;Database=x"),
        ('{"apiKey": "a \\" b", "n": 1}', '{"apiKey": "***", "n": 1}'),
        ('{"pin_password":1234,"n":1}', '{"pin_password":***,"n":1}'),
        ('"{\\"secret\\": \\"a b\\"}"', '"{\\"secret\\": \\"***\\"}"'),
        ("{'client_secret': b'a b'}", "{'client_secret': b'***'}"),
        ("Login(user='ann', password='a b')", "Login(user='ann', password='***')"),
        ("Login(password=abc)", "Login(password=***)"),
        ("{'credentials': {'a': ['x]', 'y']}, 'n': 1}", "{'credentials': ***, 'n': 1}"),
        ("password='never closed\nnext", "password='***\nnext"),
        ("env['API_KEY'] = 'abc'", "env['API_KEY'] = '***'"),
        ("dump --password abc --verbose", "dump --password *** --verbose"),
        ("['dump', '--token', 'abc']", "['dump', '--token', '***']"),
        (
            "/usr/bin/mysqldump -uroot -pabc shop -P3306\nmkdir -pv x",
            "/usr/bin/mysqldump -uroot -p*** shop -P3306\nmkdir -pv x",
        ),
        ("mariadb-dump -p'a b' shop; mysql -p shop", "mariadb-dump -p*** shop; mysql -p shop"),
        ("curl -fsSu ann:abc x | sort -u list", "curl -fsSu *** x | sort -u list"),
        ('curl --user "ann:a b" x', "curl --user *** x"),
        ("['curl', '-u', 'ann:abc', 'x']", "['curl', '-u', '***', 'x']"),
        ("curl -u ann:'a b'c x", "curl -u *** x"),
        ("mysqldump -u root \\\n  -pabc shop", "mysqldump -u root \\\n  -p*** shop"),
        ("['mysql', '-pabc', 'shop', '-p']", "['mysql', '-p***', 'shop', '-p']"),
        ("sshpass -p abc scp a b:", "sshpass -p *** scp a b:"),
        ("redis-cli -a abc ping", "redis-cli -a *** ping"),
        ("[(b'x-api-key', b'abc')]", "[(b'x-api-key', b'***')]"),
        ("Authorization: Digest a=1, b=2\nHost: x", "Authorization: ***\nHost: x"),
        ("Set-Cookie: a=1; b=2", "Set-Cookie: ***"),
        ("sent Bearer abc.DEF-123 twice", "sent Bearer *** twice"),
        ("Basic YW5uOmh1bnRlcg==", "Basic ***"),
        ("postgresql://ann:p@ss/w@db:5432/x", "postgresql://ann:***@db:5432/x"),
        ("redis://:abc@cache/0", "redis://:***@cache/0"),
        (f"a\n{KEY_BLOCK}\nb", "a\n***\nb"),
        (KEY_BLOCK[:45], "***"),
        ("use sb_" + "a-_B" * 10 + "xyz.", "use ***."),
        ("ghp_" + "a1" * 18, "***"),
        ("AKIA" + "A1" * 8, "***"),
        ("eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln", "***"),
        ("call +44 20 7946 0958.", "call ***."),
        ("+8613800138000", "***"),
        ("(415) 555-0123 or 415-555-0123", "*** or ***"),
        ("手机13800138000号", "手机***号"),
        ("138 0013 8000", "***"),
        ("id 11010519491231002X", "id ***"),
        ("ssn 078-05-1120", "ssn ***"),
        ("4111111111111111, 4111 1111 1111 1111, 5555-5555-5555-4444", "***, ***, ***"),
        ("3782 822463 10005", "***"),
        ("4111 1111 1111 1111 123", "***"),
        (FRAME + 'connect(password="abc")', FRAME + 'connect(password="***")'),
        (FRAME + "f()\nValueError: token=abc", FRAME + "f()\nValueError: token=***"),
        ("a\0b\ud800", "a\ufffdb\ufffd"),
    ],
)
def test_masks(text, masked):
    assert clean.text(text) == masked
    assert clean.text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "run 123456789 of nightly-report took 0.4111111111111111 s",
        "1798910388 1798910388123 1798910388123456 1798910388.123456",
        "2027-01-02T17:19:48.123456+08:00, 2027-01-02 17:19:48 +1000, 20270102171948",
        "from 192.168.100.200:5432 and 10.138.255.1",
        "4111111111111112",
        "idempotency_key=a ordering_key=b key=c tokens_used=12 max_tokens=4096 token_count=3",
        "password=None has_token=True passed=3 author=ann bypass=on",
        "basic authentication needs a bearer token.",
        "the password is wrong",
        "KeyError: 'region'",
        "errors.InvalidPassword: authentication failed",
        "/etc/passwd: no such file",
        "http://localhost:8080/users/ann@example.com",
        FRAME + "token = fetch(user, password=settings.password)",
        "if token == expected:",
    ],
)
def test_leaves_alone(text):
    assert clean.text(text) == text


@given(st.uuids(), st.integers(10**15, 2 * 10**15), st.integers(0, 10**10))
def test_identifiers_and_instants_stay_readable(identifier, instant, run_id):
    text = f"{identifier} {identifier.hex} at {instant}, {instant // 1000}, {instant // 10**6}: run {run_id}"
    assert clean.text(text) == text


def test_a_uuid_of_digits_is_no_card():
    text = str(uuid.UUID("41111111-4111-1111-1111-111141111111"))
    assert clean.text(text) == text


def test_data_is_masked_at_any_depth_and_not_changed_in_place():
    kept = {"idempotency_key": "a", "ordering_key": "b", "key": "c", "tokens_used": 7, "tokens": 3, "token": None}
    value = {"a": [{"db_password": 1234, "apiKey": {"x": "y"}}], "note": "pwd=abc", "argv": ["--token", "t"], **kept}
    before = json.dumps(value)
    masked = {"a": [{"db_password": "***", "apiKey": "***"}], "note": "pwd=***", "argv": ["--token", "***"], **kept}
    assert clean.data(value) == masked
    assert json.dumps(value) == before


def test_a_short_flag_holds_a_password_only_for_its_program():
    assert clean.data(["mysqldump", "-uann", "-pabc", "shop"]) == ["mysqldump", "-uann", "***", "shop"]
    assert clean.data(["sudo", "/bin/curl", "-u", "ann:abc", "x"]) == ["sudo", "/bin/curl", "-u", "***", "x"]
    for harmless in (["mkdir", "-pv", "x"], ["mysql", "-p", "shop"], "ssh -p 22 host; mkdir -pv x"):
        assert clean.data(harmless) == harmless


def test_personal_numbers_are_masked_also_when_they_are_not_text():
    harmless = [1_798_914_795_787, 1_798_914_795_787_869, 4111111111111112, True]
    assert Sanitiser().data([13812345678, 4111111111111111, *harmless]) == ["***", "***", *harmless]


def test_very_deep_data_is_cut_off():
    value = {"password": "hunter2"}
    for _ in range(5000):
        value = [value]
    assert "hunter2" not in json.dumps(clean.data(value))
    assert secrets_in(value) == ["hunter2"]


def test_secrets_in():
    value = {"db": {"password": "hunter2", "pwd": "abc"}, "Authorization": "Bearer opaque", "key": "not-secret"}
    assert sorted(secrets_in(value)) == ["Bearer opaque", "hunter2", "opaque"]


@given(st.text("xyzXYZ789 '\\/é\n", min_size=6, max_size=30).filter(str.strip))
def test_a_known_secret_is_masked_however_it_is_written(secret):
    for written in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")):
        assert Sanitiser([secret]).text(f"<{written}>") == "<***>"


@given(st.sampled_from(["password", "db_password", "apiKey", "X-Auth-Token"]), st.text(string.printable, min_size=6))
def test_any_quoted_value_of_a_secret_key_is_masked(key, secret):
    assert json.loads(clean.text(json.dumps({key: secret, "n": 1}))) == {key: "***", "n": 1}


@given(any_text, st.integers(0, 60))
def test_output_is_storable_and_within_the_limit(text, limit):
    for result in (clean.text(text), clean.trace(text, limit), *clean.data({text: text}).popitem()):
        assert b"\0" not in result.encode()
    assert len(clean.trace(text, limit)) <= limit


@pytest.mark.parametrize("size", [5000, 100_000_000])
def test_a_long_trace_keeps_head_and_tail(size):
    result = clean.trace(f"first password=abc {'x' * size} token=abc last")
    assert len(result) == 4000
    assert result.startswith("first password=*** x")
    assert result.endswith("x token=*** last")
    assert "[... cut ...]" in result


@pytest.mark.parametrize("padding", range(0, 700, 97))
def test_no_half_of_a_secret_survives_the_cut(padding):
    known = "Q" * 700
    for secret in (known, f" password={known[1:]} ", f" x://u:{known[1:]}@h "):
        assert "Q" not in Sanitiser([known]).trace("." * padding + secret * 500 + "." * padding)


def test_a_value_longer_than_both_windows_does_not_leak():
    assert "Q" not in clean.trace("password=" + "Q" * 1_000_000)


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "1",
        "1 ",
        "+1(",
        "token",
        "token=",
        "token=[",
        "token='\\",
        "token=)",
        "--token ",
        "cookie: ",
        "://a:",
        "@://a:b",
        "eyJ",
        "eyJaaaaaaaaa-",
        "bearer ",
        "-----BEGIN PRIVATE KEY",
        'File "a", line 1',
        "tokens=1,",
        "mysql -p'",
        "curl -u ",
    ],
)
def test_hostile_text_is_linear(unit):
    # Quadratic work on this much text would run into the test timeout.
    assert clean.text("key @ " + unit * (400_000 // len(unit))).startswith("key @ ")
