"""Bundles of CA certificates, as sets."""

import hashlib


def pem_blocks(text: str) -> set[str]:
    end = "-----END CERTIFICATE-----"
    return {f"{block.strip()}\n{end}\n" for block in text.split(end) if block.strip()}


def joined_trust(*bundles: str) -> str:
    """In a fixed order, so that the same CAs always give the same file."""
    return "".join(sorted({block for bundle in bundles for block in pem_blocks(bundle)}))


def trust_digest(bundle: str) -> str:
    return hashlib.sha256(joined_trust(bundle).encode()).hexdigest()[:16]
