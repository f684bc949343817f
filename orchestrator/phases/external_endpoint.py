"""A server that no spec describes: its URL, and the keys, region and CAs that AWS_* gives."""

import re
import ssl
from collections.abc import Collection, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.inventory import Endpoint
from orchestrator.model.keys import Access, Keys
from orchestrator.model.spec import Tenant
from orchestrator.spec.files import read_text
from orchestrator.spec.mistakes import Invalid

USUAL_PORTS = {"https": 443, "http": 80}
TOKEN = "AWS_SESSION_TOKEN"

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----", re.ASCII)


def parse_url(url: str, where: str, schemes: Collection[str], fix: str) -> tuple[str, Endpoint]:
    """Its refusals never quote the URL, which may hold keys."""

    def refusal(problem: str, fix: str = fix) -> Refusal:
        return Refusal.at(where, problem, fix, "usage")

    if "@" in url:
        raise refusal("the URL holds keys", f"put them in {' and '.join(_KEYS)}, not in the URL")
    try:
        parts = urlsplit(url.strip())
        port = USUAL_PORTS.get(parts.scheme) if parts.port is None else parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise refusal("its host or port is not valid") from None
    if parts.scheme == "http" and "http" not in schemes:
        raise refusal("http:// is not encrypted, and the checks always verify TLS")
    if parts.scheme not in schemes or not parts.hostname or not port:
        raise refusal(f"it is not an {' or '.join(f'{scheme}://' for scheme in schemes)} URL")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise refusal("it has more than a host and a port")
    return parts.scheme, Endpoint("", parts.hostname, port)


def access_in(environment: Mapping[str, str], ca_bundle: Path | None, fix: str) -> tuple[Access, str]:
    """With the session token, if there is one. `fix` says where to get keys."""
    variables = {name: value.strip() for name, value in environment.items()}
    problems = []
    for name in (*_KEYS, TOKEN):
        value = variables.get(name, "")
        if not value and name in _KEYS:
            problems.append(Problem(name, "it is not set, and a URL takes its keys from there", fix, "usage"))
        elif not (value.isascii() and value.isprintable()):
            problem = "it holds a line break or a character that is not ASCII"
            problems.append(Problem(name, problem, fix, "usage"))
    refuse_if(problems)
    keys = Keys(*(variables[name] for name in _KEYS))
    return Access(keys, _region(variables), _trust(ca_bundle, variables)), variables.get(TOKEN, "")


def _region(variables: Mapping[str, str]) -> str:
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        if region := variables.get(name):
            if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?", region):
                raise Refusal.at(name, "it is not a region's name", "use one such as us-east-1", "usage")
            return region
    return Tenant.region


def _trust(given: Path | None, variables: Mapping[str, str]) -> str | None:
    where, written = ("--ca-bundle", given) if given else ("AWS_CA_BUNDLE", variables.get("AWS_CA_BUNDLE"))
    if not written:
        return None
    fix = "name a PEM file with the endpoint's CA, such as the `ca_bundle` of `s3fleet credentials`"
    try:
        trust = "\n".join(_CERTIFICATE.findall(read_text(Path(written), str(written))))
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=trust)
    except Invalid as error:
        raise Refusal.at(where, error.problem, fix, "usage") from None
    except (ssl.SSLError, ValueError):
        raise Refusal.at(where, f"{written} holds no readable certificate", fix, "usage") from None
    return trust
