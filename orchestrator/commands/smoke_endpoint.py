"""`smoke --endpoint`: the checks on one URL, with keys from AWS_*. Needs no spec, SSH or Ansible."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.errors import Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.results import Result, TenantSmoke
from orchestrator.phases.external_endpoint import TOKEN, access_in, parse_url
from orchestrator.probes.smoke.operations import check_endpoint
from orchestrator.probes.smoke.run import failures
from orchestrator.s3.client import Network


@dataclass(frozen=True)
class SmokeEndpoint:
    url: str
    ca_bundle: Path | None
    environment: Mapping[str, str] = field(repr=False)


def smoke_endpoint(reporter: Reporter, request: SmokeEndpoint) -> Result[TenantSmoke]:
    fix = "give it as https://HOST or https://HOST:PORT"
    _, endpoint = parse_url(request.url, "--endpoint", ["https"], fix)
    fix = 'export it, for example with eval "$(s3fleet credentials TENANT)"'
    access, token = access_in(request.environment, request.ca_bundle, fix)
    if token:
        problem = "temporary credentials are not supported"
        raise Refusal.at(TOKEN, problem, "unset it, and use the tenant's own keys", "usage")
    reporter.step(f"Checking {endpoint.url}")
    with Network() as network:
        checks = check_endpoint(network.client(endpoint, access), None)
    fix = f"check the URL, the CA bundle, the region, and that the keys may create and use {PROBE_BUCKET}"
    reporter.fail(*(problems := failures(endpoint.url, checks, fix)))
    return Result({endpoint.url: TenantSmoke(not problems, checks)})
