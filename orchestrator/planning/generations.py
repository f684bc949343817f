"""What generations have in common, on hosts and on Kubernetes."""

import hashlib
import json
import re
import shlex
from collections.abc import Mapping

from orchestrator.model.generation import Generation, Instance, Process
from orchestrator.model.units import format_size

# (host, role) -> generation
Generations = dict[tuple[str, str], Generation]

UNIT = "unit"
ENV = "env"
GUARD_INPUT = "start.json"
_SECRET_NAME = re.compile(r"SECRET|PASSW|TOKEN|_KEY$|CONNECTION_STRING|_DSN", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"://[^/\s]*:[^/\s]*@")


def masked_env(instance: Instance, process: Process) -> dict[str, str]:
    return {
        name: instance.secrets.mask(value.text)
        if value.secret or _SECRET_NAME.search(name) or _URL_PASSWORD.search(value.text)
        else value.text
        for name, value in process.env.items()
    }


def name_of(shown: Mapping[str, str]) -> str:
    """From the masked text, so that the name is no way to test guesses at a secret."""
    return hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:12]


def settings(instance: Instance, process: Process, masked: dict[str, str]) -> dict[str, str]:
    found = {name: shlex.quote(text) for name, text in masked.items()}
    found["ports"] = ", ".join(map(str, sorted(process.ports)))
    if process.build:
        found["binary"] = process.build.label
    limits = instance.tenant.limits
    if process.limited and limits.memory:
        found["memory limit"] = format_size(limits.memory)
    if process.limited and limits.cpu:
        found["CPU limit"] = f"{limits.cpu:g}"
    return found
