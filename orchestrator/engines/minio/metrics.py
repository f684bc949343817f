"""What MinIO takes from Prometheus."""

import base64
import hmac
import json

from orchestrator.model.secrets import Keys

# The year 2200. Monitoring must not lapse unnoticed, and a fixed date gives the same token on each run.
_TOKEN_EXPIRY = 7_258_118_400


def token(keys: Keys) -> str:
    """A JWT that names the user and is signed with their secret key."""

    def encoded(data: bytes) -> bytes:
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    parts = (
        {"alg": "HS512", "typ": "JWT"},
        {"sub": keys.access_key, "iss": "prometheus", "exp": _TOKEN_EXPIRY},
    )
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(hmac.digest(keys.secret_key.encode(), signed, "sha512"))).decode()
