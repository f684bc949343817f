"""`smoke --endpoint`: the checks on one URL, with keys from AWS_*. Needs no spec, SSH or Ansible."""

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
from orchestrator.workflows.smoke.results import as_json, failures
from orchestrator.workflows.steps.outside_server import region_in, trust_in

_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")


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
