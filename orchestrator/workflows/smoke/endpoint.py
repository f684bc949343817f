"""`smoke --endpoint`: the checks on one URL, with keys from AWS_*. Needs no spec, SSH or Ansible."""

import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.adapters.s3.network import Network
from orchestrator.adapters.s3.smoke.operations import check_endpoint
from orchestrator.model.errors import Problem, Refusal, refuse_if
from orchestrator.model.events import Outcome, Reporter
from orchestrator.model.inventory import Endpoint
from orchestrator.model.secrets import Access, Keys
from orchestrator.model.spec import PROBE_BUCKET
from orchestrator.spec.files import read_text
from orchestrator.spec.mistakes import Invalid
from orchestrator.workflows.smoke.results import as_json, failures

_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----", re.ASCII)


def smoke_endpoint(
    url: str, ca_bundle: Path | None, environment: Mapping[str, str], reporter: Reporter, outcome: Outcome
) -> None:
    variables = {name: value.strip() for name, value in environment.items()}
    endpoint = _endpoint(url)
    access = Access(_keys(variables), region_in(variables), trust_in(ca_bundle, variables))
    reporter.step(f"Checking {endpoint.url}")
    with Network() as network:
        checks = check_endpoint(network.client(endpoint, access), None)
    fix = f"check the URL, the CA bundle, the region, and that the keys may create and use {PROBE_BUCKET}"
    problems = failures(endpoint.url, checks, fix)
    outcome.tenant(endpoint.url).update(ok=not problems, checks=list(map(as_json, checks)))
    outcome.fail(*problems)


def _endpoint(url: str) -> Endpoint:
    def refusal(problem: str) -> Refusal:  # never quotes the URL, which may hold keys
        return Refusal(Problem("--endpoint", problem, "give it as https://HOST or https://HOST:PORT"))

    if "@" in url:
        raise refusal("keys belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL")
    try:
        parts = urlsplit(url.strip())
        port = 443 if parts.port is None else parts.port
    except ValueError:
        raise refusal("its host or port is not valid") from None
    if parts.scheme == "http":
        raise refusal("http:// is not encrypted, and the checks always verify TLS")
    if parts.scheme != "https" or not parts.hostname or not port:
        raise refusal("it is not an https:// URL")
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise refusal("it has more than a host and a port")
    return Endpoint("", parts.hostname, port)


def _keys(variables: Mapping[str, str]) -> Keys:
    problems, fix = [], 'export it, for example with eval "$(s3fleet credentials TENANT)"'
    for name in _KEY_VARIABLES:
        value = variables.get(name, "")
        if not value:
            problems.append(Problem(name, "it is not set, and --endpoint takes its keys from there", fix))
        elif not (value.isascii() and value.isprintable()):
            problems.append(Problem(name, "it holds a line break or a character that is not ASCII", fix))
    if variables.get("AWS_SESSION_TOKEN"):
        problem = "temporary credentials are not supported"
        problems.append(Problem("AWS_SESSION_TOKEN", problem, "unset it, and use the tenant's own keys"))
    refuse_if(problems)
    return Keys(*(variables[name] for name in _KEY_VARIABLES))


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
