"""Server certificates from a tenant's own CA, and when to renew them."""

import contextlib
import functools
import ipaddress
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from orchestrator.model.errors import Refusal
from orchestrator.model.secrets import Authority
from orchestrator.model.wording import plural

LIFE = timedelta(days=397)
CLOCK_SKEW = timedelta(hours=1)
LAST_CALL = timedelta(days=30)

# What `cryptography` raises for a certificate or key that it cannot read.
UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension)

Name = x509.DNSName | x509.IPAddress


def issue(authority: Authority, key_pem: str, names: Sequence[str], now: datetime) -> str:
    ca, ca_key, key = _load_ca(authority), _load_key(authority.key), _load_key(key_pem)
    if ca.not_valid_after_utc <= now:
        problem = f"expired on {ca.not_valid_after_utc:%Y-%m-%d}"
        fix = "run `s3fleet rotate TENANT --ca`"
        raise Refusal.at(ca.subject.rfc4514_string(), problem, fix, "certificate")
    if ca.public_key() != ca_key.public_key():
        raise _damaged("the CA's key does not match its certificate")
    usages = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    certificate = (
        x509.CertificateBuilder()
        # Not a host's name: a common name holds only 64 characters, and verifiers ignore it.
        .subject_name(x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "s3fleet server")]))
        .issuer_name(ca.subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(min(now - CLOCK_SKEW + LIFE, ca.not_valid_after_utc))
        .add_extension(x509.SubjectAlternativeName(parse_names(names)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(key_usage(signs_certificates=False), critical=True)
        .add_extension(x509.ExtendedKeyUsage(usages), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()), critical=False
        )
        .sign(ca_key, hashes.SHA256())
    )
    return certificate_text(certificate)


def renewal_reason(
    certificate_pem: str, authority: Authority, key_pem: str, names: Sequence[str], now: datetime
) -> str | None:
    """Why a new certificate is needed. None means that this one is fit to keep."""
    ca, key, wanted = _load_ca(authority), _load_key(key_pem), parse_names(names)
    try:
        certificate = x509.load_pem_x509_certificate(certificate_pem.encode())
        held, public_key = names_in(certificate), certificate.public_key()
    except UNREADABLE:
        return "it is unreadable"
    if not signed_by(certificate, ca):
        return "another CA signed it"
    if public_key != key.public_key():
        return "its key was replaced"
    if lacking := [name for name in wanted if name not in held]:
        return f"it lacks {listed(lacking)}"
    if surplus := [name for name in held if name not in wanted]:
        return f"it still names {listed(surplus)}"
    start, end = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    if now < start:
        return "it is not valid yet"
    left = end - now
    if left >= max((end - start) / 3, LAST_CALL) or end >= ca.not_valid_after_utc:
        return None
    if left < timedelta(0):
        return "it has expired"
    return f"it expires in {plural(left.days, 'day')}" if left.days else "it expires within a day"


def expires(pem: str) -> datetime | None:
    """Of the first certificate. None when there is none to read."""
    try:
        return x509.load_pem_x509_certificate(pem.encode()).not_valid_after_utc
    except UNREADABLE:
        return None


def is_generated(pem: str, fleet: str) -> bool:
    """Whether a CA that s3fleet made for the fleet has issued the first certificate."""
    issuer = x509.load_pem_x509_certificate(pem.encode()).issuer
    return x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, f"s3fleet {fleet}") in list(issuer)


def fingerprint(pem: str) -> str:
    """The sha256 of the first certificate's DER, as a TLS peer would compute it."""
    try:
        return x509.load_pem_x509_certificate(pem.encode()).fingerprint(hashes.SHA256()).hex()
    except UNREADABLE:
        problem = "is unreadable"
        raise Refusal.at("certificate", problem, "replace it with one in PEM", "certificate") from None


def parse_names(names: Iterable[str]) -> list[Name]:
    """As a certificate spells them, each once."""
    return list(dict.fromkeys(map(_parse_name, names)))


def names_in(certificate: x509.Certificate) -> list[Name]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    return [
        *(x509.DNSName(name.lower()) for name in names.get_values_for_type(x509.DNSName) if name.isascii()),
        *map(x509.IPAddress, names.get_values_for_type(x509.IPAddress)),
    ]


def dns_names(pem: str) -> list[str]:
    """Of the first certificate, which must be readable."""
    names = names_in(x509.load_pem_x509_certificate(pem.encode()))
    return [name.value for name in names if isinstance(name, x509.DNSName)]


def listed(names: Iterable[Name]) -> str:
    return ", ".join(str(name.value) for name in names)


def signed_by(certificate: x509.Certificate, issuer: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(issuer)
    except (InvalidSignature, *UNREADABLE):
        return False
    return True


def certificate_text(*certificates: x509.Certificate) -> str:
    return "".join(one.public_bytes(serialization.Encoding.PEM).decode() for one in certificates)


def key_text(key: PrivateKeyTypes) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    ).decode()


def key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


@functools.lru_cache(maxsize=4096)  # tenants share hosts
def _parse_name(name: str) -> Name:
    with contextlib.suppress(ValueError):
        return x509.IPAddress(ipaddress.ip_address(name.strip("[]").partition("%")[0]))
    with contextlib.suppress(UnicodeError):
        spelt = name.removesuffix(".").lower().encode("idna").decode()
        if re.fullmatch(r"(\*\.)?[\w-]+(\.[\w-]+)*", spelt):
            return x509.DNSName(spelt)
    raise Refusal.at(repr(name), "is not a host name or an address", "correct it", "usage")


def _load_ca(authority: Authority) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(authority.certificate.encode())
    except UNREADABLE:
        raise _damaged("the CA's certificate is unreadable") from None


def _load_key(pem: str) -> ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey:
    with contextlib.suppress(*UNREADABLE):
        key = serialization.load_pem_private_key(pem.encode(), password=None)
        if isinstance(key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey):
            return key
    raise _damaged("a private key is unreadable")


def _damaged(problem: str) -> Refusal:
    fix = "restore its vault file from version control"
    return Refusal.at("the tenant's secrets", problem, fix, "secrets")
