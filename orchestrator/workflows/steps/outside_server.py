"""A server that no spec describes: its URL, and the keys, region and CAs that AWS_* gives."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path

from orchestrator.model.errors import Problem, Refusal
from orchestrator.spec.files import read_text
from orchestrator.spec.mistakes import Invalid

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----", re.ASCII)


def region_in(variables: Mapping[str, str]) -> str:
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        if region := variables.get(name):
            if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?", region):
                raise Refusal(Problem(name, "it is not a region's name", "use one such as us-east-1"))
            return region
    return "us-east-1"


def trust_in(given: Path | None, variables: Mapping[str, str]) -> str | None:
    where, written = ("--ca-bundle", given) if given else ("AWS_CA_BUNDLE", variables.get("AWS_CA_BUNDLE"))
    if not written:
        return None
    fix = "name a PEM file with the endpoint's CA, such as the `ca_bundle` of `s3fleet credentials`"
    try:
        trust = "\n".join(_CERTIFICATE.findall(read_text(Path(written), str(written))))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=trust)
    except Invalid as error:
        raise Refusal(Problem(where, error.problem, fix)) from None
    except (ssl.SSLError, ValueError):
        raise Refusal(Problem(where, f"{written} holds no readable certificate", fix)) from None
    return trust
