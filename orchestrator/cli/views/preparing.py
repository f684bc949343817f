"""How the commands that prepare a deploy end."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path

from orchestrator.cli.screen import Screen
from orchestrator.cli.wording import commit_advice, has_pods, resilience
from orchestrator.model import Json
from orchestrator.model.results import (
    ImageResult,
    InitResult,
    LayoutSummary,
    LockResult,
    Result,
    TenantFiles,
    ValidateResult,
)
from orchestrator.model.wording import listed, plural


@dataclass(kw_only=True)
class SchemaResult(Result[None]):
    schema: Json


def show_schema(screen: Screen, result: SchemaResult) -> None:
    print(json.dumps(result.schema, indent=2))


def show_init(screen: Screen, result: InitResult) -> None:
    if files := result.files:
        screen.say(f"Wrote {' and '.join(files)}.")
        folder = Path(files[0]).parent
        enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
        screen.closing = ["Edit to suit, then run: ", (f"{enter}s3fleet plan", "bold")]


def show_validate(screen: Screen, result: ValidateResult) -> None:
    def hosts(entry: LayoutSummary) -> str:
        if has_pods(entry):
            return ", ".join(f"{name}: {plural(len(p.hosts), 'pod')}" for name, p in entry.pools.items())
        names = list(dict.fromkeys(host for pool in entry.pools.values() for host in pool.hosts))
        return ("one of " if entry.topology == "standalone" and len(names) > 1 else "") + listed(names)

    rows = [(name, entry.topology, hosts(entry), resilience(entry)) for name, entry in result.tenants.items()]
    screen.table(("TENANT", "TOPOLOGY", "HOSTS", "LAYOUT"), rows)
    if not result.errors:
        in_cluster = [has_pods(entry) for entry in result.tenants.values()]
        places = [] if rows and all(in_cluster) else [plural(len(result.hosts), "host")]
        places += ["Kubernetes"] if any(in_cluster) else []
        counts = f"{plural(len(rows), 'tenant')} on {' and '.join(places)}"
        screen.closing = [("Valid", "green"), f": {counts}. Next: ", screen.suggest("plan")]


def show_render(screen: Screen, result: Result[TenantFiles]) -> None:
    for entry in result.tenants.values():
        for path in entry.files:
            screen.say(path)


def show_image(screen: Screen, result: ImageResult) -> None:
    if built := result.image:
        screen.say(f"Wrote {built.file}: {built.binary}, as {built.tag}@{built.digest}")
        push = f"skopeo copy --preserve-digests oci-archive:{built.file} docker://{built.tag}"
        screen.closing = ["Next, push it, for example with: ", (push, "bold")]


def show_lock(screen: Screen, result: LockResult) -> None:
    rows = [(name, entry.endpoint or "", entry.binary) for name, entry in result.tenants.items()]
    screen.table(("TENANT", "ENDPOINT", "BINARY"), rows)
    if result.wrote:
        advice = commit_advice(screen.call.file, result.tenants.values())
        screen.closing = [f"{advice} Next: ", screen.suggest("plan")]
    elif not result.errors:
        screen.closing = ["The lock file and the secrets are up to date."]
