import contextlib
import hashlib
import ssl
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.state.generate import new_authority, new_server_key
from orchestrator.tls.certificates import expires, fingerprint, issue, renewal_reason

NOW = datetime.now(UTC).replace(microsecond=0)  # real handshakes read the real clock
LONG = ".".join(["a" * 60] * 4)
NAMES = ["Node1.Example.com.", "10.0.0.1", "fd00::1", "db_7", "bücher.example", LONG]
CA, KEY = new_authority("f" * 40, "t" * 40, NOW), new_server_key()
LEAF = issue(CA, KEY, NAMES, NOW)


def handshake(folder, certificate, key, trust, name, *, strict=False, mutual=False):
    """Runs OpenSSL against itself in memory, and returns the certificate that the client saw."""
    (folder / "served.pem").write_text(certificate + key)
    server, client = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.hostname_checks_common_name = False
    for context in (server, client):
        context.load_cert_chain(folder / "served.pem")
        context.verify_flags |= ssl.VERIFY_X509_STRICT if strict else 0
    for context in (server, client) if mutual else (client,):
        context.load_verify_locations(cadata=trust)
        context.verify_mode = ssl.CERT_REQUIRED
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up, server_hostname=name), server.wrap_bio(up, down, server_side=True)
    for end in ends * 2:
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    return ends[0].getpeercert(binary_form=True)


@pytest.mark.parametrize("name", ["node1.example.com", *NAMES[1:]])
def test_case_15_the_chain_passes_strict_verification(tmp_path, name):
    seen = handshake(tmp_path, LEAF, KEY, CA.certificate, name, strict=True, mutual=True)
    assert fingerprint(LEAF + CA.certificate) == hashlib.sha256(seen).hexdigest()


def test_other_names_and_other_cas_fail(tmp_path):
    other = new_authority("f" * 40, "t" * 40, NOW).certificate
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        handshake(tmp_path, LEAF, KEY, CA.certificate, "10.0.0.2")
    with pytest.raises(ssl.SSLCertVerificationError, match="unable to get local issuer"):
        handshake(tmp_path, LEAF, KEY, other, "10.0.0.1")
    assert handshake(tmp_path, LEAF, KEY, other + CA.certificate, "10.0.0.1", strict=True)


def test_lifetimes():
    assert expires(LEAF + CA.certificate) == NOW + timedelta(days=397, hours=-1)
    assert expires(CA.certificate) == NOW + timedelta(days=3653)
    assert expires("") is None


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, None),
        ({"names": [*reversed(NAMES), "[FD00:0::1]", "node1.example.com"]}, None),
        ({"now": NOW - timedelta(minutes=59)}, None),
        ({"now": NOW - timedelta(minutes=61)}, "it is not valid yet"),
        ({"now": NOW + timedelta(days=264)}, None),
        ({"now": NOW + timedelta(days=265)}, "it expires in 131 days"),
        ({"now": expires(LEAF) - timedelta(days=5)}, "it expires in 5 days"),
        ({"now": expires(LEAF) - timedelta(hours=5)}, "it expires within a day"),
        ({"now": NOW + timedelta(days=400)}, "it has expired"),
        ({"names": [*NAMES, "10.0.0.4"]}, "it lacks 10.0.0.4"),
        ({"names": NAMES[1:]}, "it still names node1.example.com"),
        ({"key_pem": new_server_key()}, "its key was replaced"),
        ({"authority": new_authority("prod", "acme", NOW)}, "another CA signed it"),
        ({"certificate_pem": LEAF[:200]}, "it is unreadable"),
    ],
)
def test_renewal(changes, reason):
    arguments = {"certificate_pem": LEAF, "authority": CA, "key_pem": KEY, "names": NAMES, "now": NOW}
    assert renewal_reason(**arguments | changes) == reason


def test_a_short_lived_certificate_is_renewed_with_30_days_left(monkeypatch):
    monkeypatch.setattr("orchestrator.tls.certificates.LIFE", timedelta(days=33))
    short = issue(CA, KEY, NAMES, NOW)
    assert renewal_reason(short, CA, KEY, NAMES, NOW) is None
    assert renewal_reason(short, CA, KEY, NAMES, NOW + timedelta(days=3)) == "it expires in 29 days"


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.ip_addresses().map(str), min_size=1, max_size=4), st.integers(1, 500))
def test_a_new_certificate_is_fit_and_never_outlives_its_ca(names, days_left):
    now = expires(CA.certificate) - timedelta(days=days_left)
    leaf = issue(CA, KEY, names, now)
    assert now < expires(leaf) <= expires(CA.certificate)
    assert renewal_reason(leaf, CA, KEY, names, now) is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CA, KEY, NAMES, NOW + timedelta(days=4000)), "rotate TENANT --ca"),
        ((CA, KEY, ["two words"], NOW), "not a host name"),
        ((CA, KEY[:80], NAMES, NOW), "key is unreadable"),
        ((replace(CA, certificate=""), KEY, NAMES, NOW), "certificate is unreadable"),
        ((replace(CA, key=KEY), KEY, NAMES, NOW), "does not match"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(Refusal, match=message):
        issue(*arguments)
