"""The checker's decisions. tests/e2e/test_checker.py has it in front of real servers."""

import threading
import time
import tracemalloc
from pathlib import Path
from urllib.parse import quote, urlencode

import pytest
import yaml
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.engines.minio.guard import CONDITION_HEADERS
from playbooks.files.s3fleet_front import minio_forms
from playbooks.files.s3fleet_front.accounts import Accounts
from playbooks.files.s3fleet_front.request import Refused
from tests.checking import TRAILER, Engine, rules, subrequest, verdict
from tests.s3_site import HeaderSigner

CASES = yaml.safe_load((Path(__file__).parents[1] / "cases/requests.yml").read_text(encoding="utf-8"))


def signed(method, target, headers, keys=("app", "app-secret")):
    request = AWSRequest(method, f"https://s3.test{target}", headers)
    HeaderSigner(Credentials(*keys), "s3", "us-east-1").add_auth(request)
    return {name.lower(): value for name, value in request.headers.items()}


def upload(keys=("app", "app-secret"), **more):
    headers = {"host": "s3.test", "x-amz-content-sha256": TRAILER, **more}
    return subrequest("PUT", "/bkt/k", signed("PUT", "/bkt/k", headers, keys).items())


@pytest.mark.parametrize("case", [pytest.param(each, id=topic) for topic in CASES for each in CASES[topic]])
def test_cases(case):
    method, target = case["send"].split()
    headers = {"host": "s3.test", **case.get("headers", {})}
    if case.get("trailer") or "as" in case:
        headers["x-amz-content-sha256"] = TRAILER if case.get("trailer") else "UNSIGNED-PAYLOAD"
    if "as" in case:
        key, _, secret = case["as"].partition(":")
        headers = signed(method, target, headers, (key, secret or f"{key}-secret"))
    pairs = [*headers.items(), *case.get("added", {}).items()]
    assert verdict(subrequest(method, target, pairs, case.get("body", "").encode()), rules()) == case["gets"]


TEXT = st.text(st.sampled_from("a/ +%&=;?#~.") | st.characters(codec="utf-8"), max_size=12)
VALUE = st.text(
    st.sampled_from("a, \t\xa0") | st.characters(codec="utf-8", exclude_categories=["Cc"]), max_size=9
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(
    key=TEXT,
    query=st.dictionaries(st.sampled_from(["uploadId", "partNumber", "x-id", "a", "a-b", "Z"]), TEXT),
    metadata=st.dictionaries(st.sampled_from(["x-amz-meta-a", "x-amz-meta-a-b", "content-type"]), VALUE),
    framing=st.sampled_from([{"content-length": "17"}, {"transfer-encoding": "chunked"}]),
    place=st.integers(0, 1000),
)
def test_what_botocore_signs_passes_and_no_single_change_does(key, query, metadata, framing, place):
    def target(key=key, query=query):
        return f"/bkt/{quote(key)}?{urlencode(query, quote_via=quote)}"

    def ask(method="PUT", to=None, changes=None):
        pairs = [(name, value) for name, value in (headers | (changes or {})).items() if value is not None]
        return verdict(subrequest(method, to or target(), pairs), check)

    def changed(text):
        at = place % max(1, len(text))
        return text[:at] + ("2" if text[at : at + 1] == "1" else "1") + text[at + 1 :]

    check = rules()
    headers = signed(
        "PUT", target(), {"host": "s3.test", "x-amz-content-sha256": TRAILER, **metadata, **framing}
    )
    assert ask() == "pass"

    # Without either of these two it is no longer a signed upload of this kind, and MinIO decides.
    covered = headers.keys() - {"x-amz-content-sha256", "transfer-encoding"}
    verdicts = [
        ask(method="POST"),
        ask(to=target(key=changed(key))),
        ask(to=target(query=query | {"more": ""})),
        ask(changes={"x-amz-meta-more": ""}),
        *(ask(to=target(query=query | {name: changed(query[name])})) for name in query),
        *(ask(to=target(query={k: v for k, v in query.items() if k != name})) for name in query),
        *(ask(changes={name: changed(headers[name])}) for name in covered),
        *(ask(changes={name: None}) for name in covered - {"authorization"}),
    ]
    assert not {"pass", "InternalError"} & set(verdicts)


@pytest.mark.parametrize(
    ("target", "content_type", "piece", "code"),
    [
        ("/b?delete", "text/xml", b"<a>", "MalformedXML"),
        ("/b?delete", "text/xml", b"<Key>k</Key>", "MalformedXML"),
        ("/", "application/x-www-form-urlencoded", b"a=1&", "InvalidArgument"),
    ],
)
def test_a_body_of_very_many_parts_is_refused_before_it_costs_much_memory(target, content_type, piece, code):
    body = b"<Delete>" + piece * (2_000_000 // len(piece)) + b"</Delete>"
    head, check = subrequest("POST", target, [("Content-Type", content_type)], body), rules()
    tracemalloc.start()
    try:
        assert verdict(head, check) == code
        assert tracemalloc.get_traced_memory()[1] < 12 * len(body)
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("minutes", [-16, -14, 14, 16])
def test_a_date_may_be_fifteen_minutes_off(minutes):
    check = rules(now=lambda: time.time() + 60 * minutes)
    assert verdict(upload(), check) == ("pass" if abs(minutes) < 15 else "RequestTimeTooSkewed")


def test_a_build_that_checks_uploads_itself_takes_temporary_credentials_but_not_for_archives():
    check, temporary = rules(Engine(later_build=True)), ("temporary", "unknown", "token")
    assert verdict(upload(temporary), check) == "pass"
    assert verdict(upload(temporary, **{"x-amz-meta-snowball-auto-extract": "true"}), check) == "AccessDenied"
    assert verdict(upload(("app", "wrong")), check) == "SignatureDoesNotMatch"


@pytest.mark.parametrize("call", ["accepts", "export"])
def test_an_engine_that_cannot_answer_means_try_again(call):
    engine = Engine()
    engine.failing, check = {call}, rules(engine)
    assert verdict(upload(), check) == "SlowDown"
    assert verdict(upload(engine.root), check) == "pass"
    engine.failing.clear()
    assert verdict(upload(), check) == "pass"


def test_a_fault_in_a_rule_refuses_and_logs_nothing_of_the_request(capsys):
    def faulty(request):
        raise KeyError(request.path)

    assert verdict(upload(), faulty) == "InternalError"
    assert capsys.readouterr().err == "s3fleet: the checker failed on a request: KeyError\n"


def test_the_front_drops_a_header_for_each_condition_key():
    keys = minio_forms.SERVER_KEYS + minio_forms.CLAIM_KEYS + minio_forms.LISTING_KEYS
    assert set(CONDITION_HEADERS) == {"x-amz-signature-age", *map(str.lower, keys)}


class Clock:
    def __init__(self):
        self.now = 0.0

    def __call__(self):
        self.now += 1e-6
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def lookup():
    engine, clock = Engine(), Clock()
    accounts = Accounts(engine, clock, clock.sleep)

    def works(access_key, secret):
        try:
            return accounts.secret(access_key, secret.__eq__) == secret
        except Refused:
            return False

    return engine, clock, works


def test_wrong_keys_and_passing_time_cause_no_export(lookup):
    engine, clock, works = lookup
    for number in range(20):
        assert works("app", "app-secret")
        assert not works("app", f"guess-{number}") and not works(f"guess-{number}", "app-secret")
        clock.sleep(5)
    assert engine.exports == 1


def test_an_old_secret_stops_within_a_second_and_a_new_one_works_at_once(lookup):
    engine, clock, works = lookup
    assert works("app", "app-secret") and works("other", "other-secret")
    engine.secrets = {"app": "new", "other": "new"}
    assert works("app", "new") and not works("app", "app-secret")
    clock.sleep(1)
    assert not works("other", "other-secret")


def test_exports_keep_their_distance(lookup):
    engine, clock, works = lookup
    engine.secrets["unlisted"] = "secret"
    assert not any(works("unlisted", "secret") for _ in range(11))
    assert clock.now >= 5


def test_those_who_wait_for_an_export_share_it():
    engine, clock, everyone_asked = Engine(), Clock(), threading.Barrier(8)
    asked = threading.local()

    def time_of_asking():
        now = clock()
        if not vars(asked):
            asked.already = True
            everyone_asked.wait()
        return now

    accounts = Accounts(engine, time_of_asking, clock.sleep)
    callers = [threading.Thread(target=accounts.exported_now) for _ in range(8)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    assert engine.exports == 1
