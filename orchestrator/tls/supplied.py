"""The operator's own certificate: checked as clients will check it, and rewritten as servers need it.

The chain is walked here because `cryptography`'s verifier holds CAs to the web's rules, which most
private ones break, and `ssl` reads keys only from files and the time only from the clock.
"""

import base64
import contextlib
import functools
import re
import ssl
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509 import Certificate
from cryptography.x509.oid import ExtendedKeyUsageOID, PublicKeyAlgorithmOID

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.secrets import ServerTls
from orchestrator.model.spec import EdgeSpec, Tenant
from orchestrator.tls.certificates import (
    UNREADABLE,
    Name,
    certificate_text,
    key_text,
    listed,
    names_in,
    parse_names,
    signed_by,
)

_Extension = TypeVar("_Extension", bound=x509.ExtensionType)
_Read = TypeVar("_Read")
_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]+)-----(.*?)(?=-----(?:BEGIN|END) |\Z)", re.DOTALL)
_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)
_KEY_KINDS = "use RSA of 2048 bits or more, P-256, P-384, P-521 or Ed25519"
# Threads that overlap in `catch_warnings` would leave the whole program's warnings switched off.
_hiding_warnings = threading.Lock()


class _Unfit(Exception):
    """A problem with one file, and its fix."""


def check_supplied(owner: Tenant | EdgeSpec, names: Sequence[str], now: datetime) -> ServerTls:
    assert owner.tls
    problems: list[Problem] = []

    def report(file: str, problem: str, fix: str) -> None:
        problems.append(Problem(owner.where("tls", file), problem, fix, "certificate"))

    def read(file: str, parse: Callable[[str], _Read], text: str) -> _Read | None:
        try:
            return parse(text)
        except _Unfit as unfit:
            report(file, *unfit.args)
            return None

    given = read("cert", _read_certificates, owner.tls.cert)
    cas = None if owner.tls.ca is None else read("ca", _read_certificates, owner.tls.ca) or []
    key = read("key", _read_key, owner.tls.key)
    if not given:
        raise Refusal(*problems)

    leaf = _pick_leaf(given, key, now)
    if key and not _holds(leaf, key):
        report("key", "is not the key of the certificate", "give the key that it was issued for")
    wanted = parse_names(names)
    if missing := [name for name in wanted if not any(_covers(held, name) for held in names_in(leaf))]:
        entries = ",".join(
            f"{'DNS' if isinstance(name, x509.DNSName) else 'IP'}:{name.value}" for name in missing
        )
        fix = f"reissue it with {entries} in subjectAltName"
        report("cert", f"the certificate lacks {listed(missing)}", fix)

    chain = _chain(leaf, given, cas, now)
    issuer = f"the certificate's issuer ({leaf.issuer.rfc4514_string()})"
    if not chain and cas is None:
        problem = f"{issuer} leads to no CA that this system trusts"
        report("ca", problem, "set `ca` to the root's certificate, and put any intermediates in `cert`")
    elif not chain and cas:
        problem = f"{issuer} leads to no root CA in `ca`"
        report("ca", problem, "put the root's certificate in `ca`, and any intermediates in `cert`")
    for certificate, fault in _faults(chain or [leaf], now, rooted=bool(chain)):
        who = "the certificate" if certificate == leaf else f"the CA {certificate.subject.rfc4514_string()}"
        report("cert" if certificate in given else "ca", f"{who} {fault}", "have it reissued")

    refuse_if(problems)
    assert key is not None  # or a problem was reported
    served = chain[:-1] or chain  # clients have the root already
    return ServerTls(certificate_text(*served), key_text(key), certificate_text(*(cas or chain[-1:])))


def check_authorities(where: str, text: str) -> list[Problem]:
    try:
        _read_certificates(text)
    except _Unfit as unfit:
        return [Problem(where, unfit.args[0], unfit.args[1], "certificate")]
    return []


def _parse_certificate(body: str) -> Certificate:
    with _hiding_warnings, warnings.catch_warnings(action="ignore"):  # about old roots' serial numbers
        certificate = x509.load_der_x509_certificate(base64.b64decode(body))
        _ = certificate.subject, certificate.issuer, certificate.extensions  # parsed on first use
    return certificate


def _read_certificates(text: str) -> list[Certificate]:
    bodies = [body for label, body in _BLOCK.findall(text) if label == "CERTIFICATE"]
    if not bodies:
        raise _Unfit("holds no PEM certificate", "give a file with a BEGIN CERTIFICATE line")
    try:
        return list(dict.fromkeys(map(_parse_certificate, bodies)))
    except (*UNREADABLE, x509.UnsupportedGeneralNameType):
        raise _Unfit("holds a damaged certificate", "copy or export it again") from None


@functools.lru_cache(maxsize=16)  # checking an RSA key is slow, and tenants often share one
def _read_key(text: str) -> PrivateKeyTypes:
    blocks = [(label, body) for label, body in _BLOCK.findall(text) if label.endswith("PRIVATE KEY")]
    if not blocks:
        raise _Unfit("holds no PEM private key", "give a file with a BEGIN PRIVATE KEY line")
    if len(blocks) > 1:
        raise _Unfit("holds several private keys", "keep only the certificate's own")
    label, body = blocks[0]
    if "ENCRYPTED" in label or ",ENCRYPTED" in body:
        raise _Unfit("the key is encrypted", "decrypt it with `openssl pkey -in OLD -out NEW`")
    try:
        key = serialization.load_der_private_key(base64.b64decode(body), password=None)
    except UNREADABLE:
        raise _Unfit("the key is damaged or of an unsupported kind", _KEY_KINDS) from None
    if not (
        isinstance(key, ed25519.Ed25519PrivateKey)
        or (isinstance(key, rsa.RSAPrivateKey) and key.key_size >= 2048)
        or (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, _CURVES))
    ):
        raise _Unfit("the key is of an unsupported kind or size", _KEY_KINDS)
    return key


@functools.cache
def _system_roots(file: str | None, folder: str | None) -> list[Certificate]:
    roots = []
    for path in [*([Path(file)] if file else []), *(sorted(Path(folder).glob("*.[0-9]")) if folder else [])]:
        with contextlib.suppress(OSError):
            for _, body in _BLOCK.findall(path.read_text("ascii", errors="ignore")):
                with contextlib.suppress(*UNREADABLE, x509.UnsupportedGeneralNameType):
                    roots.append(_parse_certificate(body))
    return list(dict.fromkeys(roots))


def _holds(certificate: Certificate, key: PrivateKeyTypes) -> bool:
    try:
        return certificate.public_key() == key.public_key()
    except UNREADABLE:
        return False


def _pick_leaf(given: list[Certificate], key: PrivateKeyTypes | None, now: datetime) -> Certificate:
    """Files list a chain in any order, and some keep last year's certificate beside this year's."""
    issuers = {one.issuer for one in given if one.issuer != one.subject}
    return max(
        given,
        key=lambda one: (
            key is not None and _holds(one, key),
            one.subject not in issuers,
            bool(names_in(one)),
            _in_date(one, now),
            one.not_valid_after_utc,
        ),
    )


def _covers(held: Name, wanted: Name) -> bool:
    if isinstance(held, x509.DNSName) and isinstance(wanted, x509.DNSName):
        parent = wanted.value.partition(".")[2]
        if held.value == f"*.{parent}" and "." in parent:  # OpenSSL ignores the likes of *.lan
            return True
    return held == wanted


def _chain(
    leaf: Certificate, given: list[Certificate], cas: list[Certificate] | None, now: datetime
) -> list[Certificate]:
    """From the leaf to a trusted root, or empty. One that is in date wins over one that is not."""
    if signed_by(leaf, leaf) and (cas is None or leaf in cas):
        return [leaf]
    paths = ssl.get_default_verify_paths()
    trusted = _system_roots(paths.cafile, paths.capath) if cas is None else cas
    # Go would stop at a trusted intermediate, but OpenSSL goes on to a root.
    roots = {one for one in trusted if one.subject == one.issuer}
    everything = [*trusted, *given]
    for candidates in ([one for one in everything if _in_date(one, now)], everything):
        queue, seen = deque([[leaf]]), {leaf}
        while queue:
            chain = queue.popleft()
            for issuer in candidates:
                if issuer.subject == chain[-1].issuer and issuer not in seen and signed_by(chain[-1], issuer):
                    if issuer in roots:
                        return [*chain, issuer]
                    seen.add(issuer)
                    queue.append([*chain, issuer])
    return []


def _in_date(certificate: Certificate, now: datetime) -> bool:
    return certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc


def _faults(chain: list[Certificate], now: datetime, *, rooted: bool) -> Iterator[tuple[Certificate, str]]:
    for depth, one in enumerate(chain):
        if now > one.not_valid_after_utc:
            yield one, f"expired on {one.not_valid_after_utc:%Y-%m-%d}"
        if now < one.not_valid_before_utc:
            yield one, f"is not valid until {one.not_valid_before_utc:%Y-%m-%d %H:%M} UTC"
        purposes = _extension(one, x509.ExtendedKeyUsage)
        if purposes is not None and ExtendedKeyUsageOID.SERVER_AUTH not in purposes:
            yield one, "is not for servers: its extendedKeyUsage lacks serverAuth"
        if one.public_key_algorithm_oid == PublicKeyAlgorithmOID.RSASSA_PSS:
            yield one, "has an RSA-PSS key, which Go's TLS cannot use"
        is_root = rooted and depth == len(chain) - 1
        with contextlib.suppress(*UNREADABLE):
            if not is_root and isinstance(one.signature_hash_algorithm, hashes.SHA1 | hashes.MD5):
                yield one, "is signed with SHA-1 or MD5, which clients reject"
        if depth:
            yield from ((one, fault) for fault in _issuer_faults(one, chain[:depth], is_root=is_root))


def _issuer_faults(issuer: Certificate, below: list[Certificate], *, is_root: bool) -> Iterator[str]:
    basic, usage = _extension(issuer, x509.BasicConstraints), _extension(issuer, x509.KeyUsage)
    predates_extensions = is_root and issuer.version is x509.Version.v1
    if not (predates_extensions or (basic and basic.ca)) or (usage and not usage.key_cert_sign):
        yield "may not sign certificates: it needs CA:TRUE, and keyCertSign in any keyUsage"
    if basic and basic.path_length is not None and len(below) - 1 > basic.path_length:
        yield "has more intermediates below it than its pathlen allows"
    key = issuer.public_key()
    if isinstance(key, rsa.RSAPublicKey) and key.key_size < 2048:
        yield "has an RSA key of under 2048 bits"
    limits = _extension(issuer, x509.NameConstraints)
    if limits and (barred := [name for name in names_in(below[0]) if not _allowed(name, limits)]):
        yield f"may not vouch for {listed(barred)}"


def _allowed(name: Name, limits: x509.NameConstraints) -> bool:
    def within(subtrees: list[x509.GeneralName] | None) -> list[bool]:
        values: list[Any] = [tree.value for tree in subtrees or () if type(tree) is type(name)]
        if isinstance(name, x509.IPAddress):
            return [name.value in network for network in values]
        suffixes = [value.lower() for value in values]
        return [
            not end or name.value == end or name.value.endswith("." + end.lstrip(".")) for end in suffixes
        ]

    return any(within(limits.permitted_subtrees) or [True]) and not any(within(limits.excluded_subtrees))


def _extension(certificate: Certificate, kind: type[_Extension]) -> _Extension | None:
    try:
        return certificate.extensions.get_extension_for_class(kind).value
    except x509.ExtensionNotFound:
        return None
