"""Certificates come from the openssl command, as operators make them, and OpenSSL judges the result."""

import itertools
import ssl
import subprocess
import textwrap
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.model.secrets import ServerTls
from orchestrator.model.spec import SuppliedTls, Tenant
from orchestrator.tls.supplied import check_supplied
from tests.unit.test_certificates import handshake

NAMES = ["s3.example.com", "10.0.0.1"]
SAN = "subjectAltName=DNS:*.Example.com,DNS:*.lan,IP:10.0.0.1"
IS_CA = "basicConstraints=CA:TRUE"
P256 = "ec -pkeyopt ec_paramgen_curve:P-256"


@dataclass
class Made:
    stem: Path
    cert: str
    key: str


def openssl(*arguments):
    return subprocess.run(
        ["openssl", *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("pki"), itertools.count()

    def make(issuer, *extensions, key=P256, options=()):
        stem = folder / str(next(numbers))
        request = ["-newkey", *key.split(), "-nodes", "-subj", f"/CN={stem.name}.example.com"]
        openssl("req", *request, "-keyout", f"{stem}.key", "-out", f"{stem}.csr")
        signer = ["-signkey", f"{stem}.key"]
        if issuer:
            signer = ["-CA", f"{issuer.stem}.crt", "-CAkey", f"{issuer.stem}.key", "-CAcreateserial"]
        if extensions:
            Path(f"{stem}.ext").write_text("\n".join(extensions))
            signer += ["-extfile", f"{stem}.ext"]
        openssl("x509", "-req", "-in", f"{stem}.csr", *signer, "-days", 90, *options, "-out", f"{stem}.crt")
        return Made(stem, Path(f"{stem}.crt").read_text(), Path(f"{stem}.key").read_text())

    return make


@pytest.fixture(scope="module")
def root(make):
    return make(None, IS_CA)


@pytest.fixture(scope="module")
def middle(make, root):
    return make(root, IS_CA)


@pytest.fixture(scope="module")
def leaf(make, middle):
    return make(middle, SAN)


def check(cert, key, ca, names=NAMES, days=0):
    places = {("tls", file): f"fleet.yml: {file}" for file in ("cert", "key", "ca")}
    tenant = Tenant("acme", "standalone", (), tls=SuppliedTls(cert, key, ca), places=places)
    return check_supplied(tenant, names, datetime.now(UTC) + timedelta(days=days))


def refused(*arguments, **options):
    with pytest.raises(Refusal) as raised:
        check(*arguments, **options)
    return [f"{one.where.removeprefix('fleet.yml: ')}: {one.problem}" for one in raised.value.problems]


def test_files_as_people_save_them_give_the_clean_result(tmp_path, root, middle, leaf):
    clean = ServerTls(leaf.cert + middle.cert, leaf.key, root.cert)
    everything = f"Bag Attributes\n  name: é\n{root.cert}\n{middle.cert}{leaf.key}\n{leaf.cert}{leaf.cert}"
    old_style = openssl("ecparam", "-name", "prime256v1") + openssl("ec", "-in", f"{leaf.stem}.key")
    assert check(clean.certificate, leaf.key + "\n", root.cert + root.key) == clean
    assert check(everything, everything, textwrap.indent(root.cert, "  ")) == clean
    assert check(leaf.cert.strip() + middle.cert, old_style, root.cert) == clean
    windows = ["\ufeff" + text.replace("\n", "\r\n") for text in (clean.certificate, leaf.key, root.cert)]
    assert check(*windows) == clean
    assert check(leaf.cert, leaf.key, middle.cert + root.cert).certificate == clean.certificate
    for name in NAMES:
        assert handshake(tmp_path, clean.certificate, clean.key, clean.trust, name)


@pytest.mark.parametrize("key", ["rsa:2048", "ed25519", "ec -pkeyopt ec_paramgen_curve:P-521"])
@pytest.mark.parametrize("self_signed", [False, True])
def test_kinds_of_key_and_self_signed_leaves(tmp_path, make, root, key, self_signed):
    made = make(None if self_signed else root, SAN, key=key)
    tls = check(made.cert, made.key, None if self_signed else root.cert)
    assert tls.trust == (made if self_signed else root).cert
    assert handshake(tmp_path, tls.certificate, tls.key, tls.trust, NAMES[0])


@pytest.mark.parametrize(
    ("of_root", "of_middle", "of_leaf", "fault"),
    [
        ([IS_CA, "keyUsage=keyCertSign"], [IS_CA], ["extendedKeyUsage=serverAuth"], None),
        ([IS_CA, "nameConstraints=permitted;DNS:example.com,permitted;DNS:lan"], [IS_CA], [], None),
        ([IS_CA, "nameConstraints=permitted;DNS:lan"], [IS_CA], [], "may not vouch for *.example.com"),
        ([IS_CA, "nameConstraints=excluded;IP:10.0.0.0/255.0.0.0"], [IS_CA], [], "not vouch for 10.0.0.1"),
        ([f"{IS_CA},pathlen:0"], [IS_CA], [], "pathlen"),
        ([IS_CA], ["basicConstraints=CA:FALSE"], [], "may not sign"),
        ([IS_CA], [], [], "may not sign"),
        ([IS_CA], [IS_CA, "keyUsage=digitalSignature"], [], "may not sign"),
        ([IS_CA], [IS_CA], ["extendedKeyUsage=clientAuth"], "lacks serverAuth"),
    ],
)
def test_the_verdict_is_openssls(tmp_path, make, of_root, of_middle, of_leaf, fault):
    root = make(None, *of_root)
    middle = make(root, *of_middle)
    leaf = make(middle, SAN, *of_leaf)
    files = leaf.cert + middle.cert, leaf.key, root.cert
    if fault is None:
        assert check(*files) == ServerTls(*files)
        assert handshake(tmp_path, *files, NAMES[0])
    else:
        [problem] = refused(*files)
        assert fault in problem
        with pytest.raises(ssl.SSLCertVerificationError):
            handshake(tmp_path, *files, NAMES[0])


def test_case_13_everything_wrong_is_listed_at_once(root, middle, leaf):
    names = [*NAMES, "10.0.0.2", "example.com", "a.b.example.com", "nas.lan"]
    key, lacks, chain, expiry = refused(leaf.cert, middle.key, root.cert, names, days=91)
    assert key == "key: is not the key of the certificate"
    assert lacks == "cert: the certificate lacks 10.0.0.2, example.com, a.b.example.com, nas.lan"
    assert chain.startswith("ca: ") and "leads to no root CA in `ca`" in chain
    assert expiry.startswith("cert: the certificate expired on ")


def test_a_common_name_is_not_enough(make, root):
    made = make(root)
    name = f"{made.stem.name}.example.com"
    assert refused(made.cert, made.key, root.cert, [name]) == [f"cert: the certificate lacks {name}"]


def test_without_ca_the_systems_roots_decide(tmp_path, monkeypatch, make, root, middle, leaf):
    [problem] = refused(leaf.cert + middle.cert + root.cert, leaf.key, None)
    assert "no CA that this system trusts" in problem
    (tmp_path / "bundle").write_text(make(None, IS_CA).cert + root.cert)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "bundle"))
    assert check(leaf.cert + middle.cert, leaf.key, None).trust == root.cert


def test_an_intermediate_alone_is_no_root(middle, leaf):
    [problem] = refused(leaf.cert, leaf.key, middle.cert)
    assert "no root CA" in problem


def test_dates_of_the_whole_chain_count(make):
    root = make(None, IS_CA, options=["-days", 2])
    leaf = make(root, SAN)
    [problem] = refused(leaf.cert, leaf.key, root.cert, days=3)
    assert problem.startswith("ca: the CA CN=") and "expired on" in problem
    assert "the certificate is not valid until" in refused(leaf.cert, leaf.key, root.cert, days=-1)[0]
    renewed = openssl("x509", "-in", f"{root.stem}.crt", "-signkey", f"{root.stem}.key", "-days", 30)
    assert check(leaf.cert, leaf.key, root.cert + renewed, days=3).certificate == leaf.cert


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"key": "rsa:1024"}, "unsupported"),
        ({"key": "ed448"}, "unsupported"),
        ({"key": "ec -pkeyopt ec_paramgen_curve:secp256k1"}, "unsupported"),
        ({"key": "rsa-pss -pkeyopt rsa_keygen_bits:2048"}, "RSA-PSS"),
        ({"options": ["-sha1"]}, "SHA-1"),
    ],
)
def test_what_servers_or_clients_cannot_use(make, root, options, fault):
    made = make(root, SAN, **options)
    assert any(fault in problem for problem in refused(made.cert, made.key, root.cert))


@pytest.mark.parametrize("command", ["pkey", "ec"])
def test_an_encrypted_key(root, middle, leaf, command):
    key = openssl(command, "-in", f"{leaf.stem}.key", "-aes256", "-passout", "pass:test")
    assert refused(leaf.cert + middle.cert, key, root.cert) == ["key: the key is encrypted"]


def test_swapped_and_damaged_files(root, leaf):
    assert refused(leaf.key, leaf.cert, root.cert[:300]) == [
        "cert: holds no PEM certificate",
        "ca: holds a damaged certificate",
        "key: holds no PEM private key",
    ]
