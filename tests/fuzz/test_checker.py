"""Fuzzers for the checker's reading of requests. FUZZ_EXAMPLES works as in test_parsers.py."""

import time

from hypothesis import given
from hypothesis import strategies as st

from tests.checking import TRAILER, rules, subrequest, verdict
from tests.fuzz.test_parsers import fuzz, made_of

DAY = time.strftime("%Y%m%d", time.gmtime())
AUTHORIZATION = (
    f"AWS4-HMAC-SHA256 Credential=root/{DAY}/r/s3/aws4_request, "
    f"SignedHeaders=host;x-amz-date, Signature={'0' * 64}"
)
TARGETS = made_of(
    *"/?&=;%+#", "%ff", "%00", "/bkt/k", "/minio/admin/v3/add-service-account", "?delete", "versionId=v",
    "X-Amz-Credential", "X-Amz-Security-Token=e30.e30", "Action=AssumeRoleWithWebIdentity&Token=",
).map("/".__add__)  # fmt: skip
NAMES = st.sampled_from(
    ["host", "date", "x-amz-date", "authorization", "content-length", "content-type", "x-minio-source-etag"]
)
VALUES = made_of(
    *", :/0T", "AWS", "00000000T000000Z", "Mon, 01 Jan 0001 00:00:00 +0100", "x-www-form-urlencoded", most=3
)
BODIES = made_of(
    "<Key>", "</Key>", "..", "/", "&#46;", "<![CDATA[", "]]>", "<?xml version='1.0' encoding='", "'?>"
)
DAMAGE = st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), st.binary(max_size=4)), max_size=3)


def one_line(text):
    """Go's server lets no line break into a header."""
    return text.replace("\r", "").replace("\n", "")


def damaged(whole, edits):
    for start, length, typed in edits:
        whole = whole[:start] + typed + whole[start + length :]
    return whole


@fuzz
@given(st.sampled_from(["PUT", "POST", "GET"]), TARGETS, st.lists(st.tuples(NAMES, VALUES)), BODIES, DAMAGE)
def test_no_request_breaks_a_rule(method, target, headers, body, edits):
    head = subrequest(
        method, one_line(target), [(n, one_line(v)) for n, v in headers], damaged(body.encode(), edits)
    )
    assert verdict(head, rules()) != "InternalError"


@fuzz
@given(TARGETS, st.lists(st.tuples(NAMES, VALUES), max_size=2), DAMAGE)
def test_no_upload_passes_without_the_secret(target, more, edits):
    headers = [
        ("host", "s3.test"),
        ("x-amz-date", time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())),
        ("x-amz-content-sha256", TRAILER),
        ("authorization", damaged(AUTHORIZATION.encode(), edits).decode(errors="surrogateescape")),
        *more,
    ]
    head = subrequest("PUT", one_line(target), [(name, one_line(value)) for name, value in headers])
    assert verdict(head, rules()) not in ("pass", "InternalError")


@fuzz
@given(DAMAGE)
def test_any_bytes_get_an_answer_and_no_traceback(edits):
    head = damaged(subrequest("POST", "/bkt?delete", [("host", "s3.test")], b"<Key>a</Key>"), edits)
    assert verdict(head, rules()).isalpha()
