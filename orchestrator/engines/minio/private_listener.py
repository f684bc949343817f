"""Certificates that close MinIO's own listener to all but its front.

MinIO listens only on TCP, and any user of a host can reach loopback. But it chooses its certificate by the
name that a client asks for. So the one that works has a secret name, and the default one cannot sign.
"""

import functools
from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

ADDRESS = "127.0.83.1"
CERTIFICATE = "certs/front/public.crt"

# An RSA key of 256 bits. Go loads it, but no padding of TLS fits in it, so no handshake can use it.
_PRIMES = (2**128 - 159, 2**127 + 29)


@functools.cache
def _useless_key() -> "RSAPrivateKey":
    from cryptography.hazmat.primitives.asymmetric import rsa

    p, q = _PRIMES
    d = rsa.rsa_recover_private_exponent(65537, p, q)
    numbers = (p, q, d, rsa.rsa_crt_dmp1(d, p), rsa.rsa_crt_dmq1(d, q), rsa.rsa_crt_iqmp(p, q))
    return rsa.RSAPrivateNumbers(*numbers, rsa.RSAPublicNumbers(65537, p * q)).private_key()


@functools.lru_cache(maxsize=64)
def certificates(name: str, seed: bytes) -> dict[str, str]:
    """By file name. Ed25519 signs without randomness, so the same input gives the same generation."""
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    signer, useless = Ed25519PrivateKey.from_private_bytes(seed), _useless_key()
    files = {}
    for folder, key, host in (("certs", useless, "nobody.invalid"), ("certs/front", signer, name)):
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"s3fleet {folder}")])
        certificate = (
            x509.CertificateBuilder(subject, subject, key.public_key(), serial_number=1)
            .not_valid_before(datetime(2000, 1, 1, tzinfo=UTC))
            .not_valid_after(datetime(9999, 1, 1, tzinfo=UTC))
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
            .sign(signer, None)
        )
        files[f"{folder}/public.crt"] = certificate.public_bytes(Encoding.PEM).decode()
        files[f"{folder}/private.key"] = key.private_bytes(
            Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
        ).decode()
    return files
