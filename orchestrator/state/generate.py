"""New random secrets."""

import base64
import secrets
from datetime import datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from cryptography.x509.oid import NameOID

from orchestrator.model.keys import Keys
from orchestrator.model.secrets import Authority, TenantSecrets
from orchestrator.tls.certificates import CLOCK_SKEW, certificate_text, key_text, key_usage

AUTHORITY_LIFE = timedelta(days=3653)  # ten years


def new_keys() -> Keys:
    """In the only shape that Garage takes, which MinIO takes too."""
    return Keys(f"GK{secrets.token_hex(12)}", secrets.token_hex(32))


def new_backup_key() -> str:
    """In the shape of a password that rclone has obscured."""
    return secrets.token_urlsafe(48)


def new_encryption_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


def new_edition() -> str:
    return secrets.token_hex(8)


def new_server_key() -> str:
    return key_text(ec.generate_private_key(ec.SECP256R1()))


def new_ssh_key() -> tuple[str, str]:
    """The private key and the public one, as OpenSSH reads them."""
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    return private.decode(), key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def new_authority(fleet: str, tenant: str, now: datetime) -> Authority:
    key = ec.generate_private_key(ec.SECP256R1())
    # Verifiers look a CA up by subject, and during a rotation they trust two of one tenant.
    subject = x509.Name(
        [
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, f"s3fleet {fleet}"),
            x509.NameAttribute(NameOID.COMMON_NAME, f"{tenant} CA {secrets.token_hex(8)}"),
        ]
    )
    certificate = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - CLOCK_SKEW)
        .not_valid_after(now + AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(key_usage(signs_certificates=True), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    return Authority(certificate_text(certificate), key_text(key))


def new_secrets(fleet: str, tenant: str, now: datetime) -> TenantSecrets:
    return TenantSecrets(
        id=secrets.token_hex(16),
        serial=1,
        salt=secrets.token_hex(32),
        root=new_keys(),
        metrics=new_keys(),
        authority=new_authority(fleet, tenant, now),
        server_key=new_server_key(),
        editions=(new_edition(),),
    )
