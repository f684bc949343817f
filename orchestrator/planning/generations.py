"""What generations have in common, on hosts and on Kubernetes."""

import functools
import hashlib
import json
import re
import shlex
from collections.abc import Callable, Iterable, Mapping

from orchestrator.model.generation import Generation, Process
from orchestrator.model.observation import Observation
from orchestrator.model.paths import SERVER
from orchestrator.model.spec import Tenant
from orchestrator.model.wording import format_size

Key = tuple[str, str]  # host, role
Generations = dict[Key, Generation]

UNIT = "unit"
ENV = "env"
GUARD_INPUT = "start.json"

DOMAIN, DURABILITY, PUBLIC_NAME = "domain", "durability", "public name"
_REGION = "S3 region"  # among the settings, where the space keeps it apart from any variable
_SECRET_NAME = re.compile(r"SECRET|PASSW|TOKEN|_KEY$|CONNECTION_STRING|_DSN", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")


def masked_env(mask: Callable[[str], str], process: Process) -> dict[str, str]:
    return {
        name: mask(value.text)
        if value.secret or _SECRET_NAME.search(name) or _URL_PASSWORD.search(value.text)
        else value.text
        for name, value in process.env.items()
    }


def name_of(shown: Mapping[str, str]) -> str:
    """From the masked text, so that the name is no way to test guesses at a secret."""
    members = b", ".join([_member(name, shown[name]) for name in sorted(shown)])
    return hashlib.sha256(b"{%b}" % members).hexdigest()[:12]


@functools.lru_cache(maxsize=1024)
def _member(name: str, text: str) -> bytes:
    """Of a JSON object. The longest files are the same in many generations, and slow to quote."""
    return f"{json.dumps(name)}: {json.dumps(text)}".encode()


def settings(tenant: Tenant | None, process: Process, env: dict[str, str]) -> dict[str, str]:
    found = {name: shlex.quote(text) for name, text in env.items()}
    found |= process.settings
    found["ports"] = ", ".join(map(str, sorted(process.ports)))
    if process.build:
        found["binary"] = process.build.label
    if tenant and process.role == SERVER:
        found[_REGION] = tenant.region
        found[DURABILITY] = tenant.durability
        if tenant.domain:
            found[DOMAIN] = tenant.domain
    if tenant and process.limited and tenant.limits.memory:
        found["memory limit"] = format_size(tenant.limits.memory)
    if tenant and process.limited and tenant.limits.cpu:
        found["CPU limit"] = f"{tenant.limits.cpu:g}"
    return found


def region_of(generations: Iterable[Generation]) -> str | None:
    """The region that clients of these servers must sign for."""
    return next((each.settings[_REGION] for each in generations if _REGION in each.settings), None)


def in_service(name: str, observation: Observation) -> list[Generation]:
    """What each of the tenant's servers runs, or else would start with."""
    servers = (found.server for found in observation.members(name).values() if found.server)
    return [found for server in servers if (found := server.generation(server.running or server.active))]
