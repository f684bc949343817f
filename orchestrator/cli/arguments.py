"""The options that commands share, and the decorator that gives them to each."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from orchestrator.model import DEFAULT_FORKS, DEFAULT_TIMEOUT


def _tenant_names(context: typer.Context, incomplete: str) -> list[str]:
    from orchestrator.model.errors import FleetError
    from orchestrator.spec.load import load_spec

    try:
        spec = load_spec(Path(context.params.get("file") or "fleet.yml"), isolating=True)
    except FleetError:
        return []
    return [name for name in spec.tenants if name.startswith(incomplete)]


Tenant = Annotated[str, typer.Argument(metavar="TENANT", show_default=False, autocompletion=_tenant_names)]


def flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def word(name: str) -> Any:
    return typer.Argument(metavar=name, show_default=False)


_DOWNTIME = flag("--allow-downtime", "Consent to changes that need an outage.")
_GLOBS = typer.Option(
    "-t", "--tenant", metavar="GLOB", help="Only these tenants; repeatable.", autocompletion=_tenant_names
)
_FOR_CHANGES = ("allow_downtime", "timeout")


@dataclasses.dataclass(frozen=True)
class Call:
    """A command's name, and its shared options in the order that --help lists them."""

    command: str
    allow_downtime: Annotated[bool, _DOWNTIME] = False
    timeout: Annotated[
        float,
        typer.Option(min=1, max=86_400, metavar="SECONDS", help="How long a server gets to pass each probe."),
    ] = DEFAULT_TIMEOUT
    wait: Annotated[
        float, typer.Option(min=0, max=86_400, metavar="SECONDS", help="How long to queue behind other runs.")
    ] = 0
    file: Annotated[
        Path, typer.Option("-f", "--file", metavar="FILE", help="The spec, or a file from `share`.")
    ] = Path("fleet.yml")
    inventory: Annotated[
        str | None, typer.Option("-i", "--inventory", metavar="INVENTORY", help="Instead of the spec's.")
    ] = None
    tenants: Annotated[list[str] | None, _GLOBS] = None
    forks: Annotated[int, typer.Option(min=1, metavar="N", help="Hosts to work on at once.")] = DEFAULT_FORKS
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Change things without asking.")] = False
    as_json: Annotated[bool, flag("--json", "Print one JSON object.")] = False
    verbose: Annotated[bool, typer.Option("-v", "--verbose", help="Show more detail.")] = False


Command = Callable[..., int]


def command(
    app: typer.Typer, *examples: str, changes: bool = False, queues: bool = False
) -> Callable[[Command], Command]:
    """Registers a function whose first parameter takes the shared options as a Call.

    One that `queues` changes no tenant's servers, but must wait for other runs like those that do.
    """
    left_out = () if changes else _FOR_CHANGES if queues else (*_FOR_CHANGES, "wait")

    def register(function: Command) -> Command:
        _, *own = inspect.signature(function).parameters.values()
        _, *options = inspect.signature(Call).parameters.values()
        shared = [option for option in options if option.name not in left_out]
        name = function.__name__.replace("_", "-")

        @functools.wraps(function)
        def wrapper(**given: Any) -> int:
            values = {parameter.name: given.pop(parameter.name) for parameter in shared}
            if values["tenants"] and given.get("tenant"):  # ignoring it would act on what it leaves out
                raise typer.BadParameter("this command takes one TENANT, so -t does not apply")
            return function(Call(name, **values), **given)

        parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared)]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        epilog = "\b\nExamples:\n" + "\n".join(f"  {example}" for example in examples)
        app.command(name, epilog=epilog)(wrapper)
        return function

    return register
