"""How the commands that prepare a deploy end."""

import json
import shlex
from pathlib import Path

from orchestrator.cli.screen import Screen
from orchestrator.cli.views.wording import commit_advice, has_pods, listed, resilience
from orchestrator.model.events import Json, Outcome
from orchestrator.model.units import plural


def show_schema(screen: Screen, outcome: Outcome) -> None:
    print(json.dumps(outcome.extra["schema"], indent=2))


def show_init(screen: Screen, outcome: Outcome) -> None:
    if files := outcome.extra.get("files"):
        screen.say(f"Wrote {' and '.join(files)}.")
        folder = Path(files[0]).parent
        enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
        screen.closing = ["Edit to suit, then run: ", (f"{enter}s3fleet plan", "bold")]


def show_validate(screen: Screen, outcome: Outcome) -> None:
    def hosts(entry: Json) -> str:
        if has_pods(entry):
            return ", ".join(
                f"{name}: {plural(len(p['hosts']), 'pod')}" for name, p in entry["pools"].items()
            )
        names = list(dict.fromkeys(host for pool in entry["pools"].values() for host in pool["hosts"]))
        return ("one of " if entry["topology"] == "standalone" and len(names) > 1 else "") + listed(names)

    rows = [
        (name, entry["topology"], hosts(entry), resilience(entry)) for name, entry in outcome.tenants.items()
    ]
    screen.table(("TENANT", "TOPOLOGY", "HOSTS", "LAYOUT"), rows)
    if not outcome.errors:
        in_cluster = [has_pods(entry) for entry in outcome.tenants.values()]
        places = [] if rows and all(in_cluster) else [plural(len(outcome.extra["hosts"]), "host")]
        places += ["Kubernetes"] if any(in_cluster) else []
        counts = f"{plural(len(rows), 'tenant')} on {' and '.join(places)}"
        screen.closing = [("Valid", "green"), f": {counts}. Next: ", screen.suggest("plan")]


def show_render(screen: Screen, outcome: Outcome) -> None:
    for entry in outcome.tenants.values():
        for path in entry["files"]:
            screen.say(path)


def show_image(screen: Screen, outcome: Outcome) -> None:
    if built := outcome.extra.get("image"):
        screen.say(f"Wrote {built['file']}: {built['binary']}, as {built['tag']}@{built['digest']}")
        push = f"skopeo copy --preserve-digests oci-archive:{built['file']} docker://{built['tag']}"
        screen.closing = ["Next, push it, for example with: ", (push, "bold")]


def show_lock(screen: Screen, outcome: Outcome) -> None:
    rows = [(name, entry["endpoint"], entry["binary"]) for name, entry in outcome.tenants.items()]
    screen.table(("TENANT", "ENDPOINT", "BINARY"), rows)
    if outcome.extra.get("wrote"):
        screen.closing = [f"{commit_advice(screen, outcome)} Next: ", screen.suggest("plan")]
    elif not outcome.errors:
        screen.closing = ["The lock file and the secrets are up to date."]
