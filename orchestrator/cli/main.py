"""Reads the words of the `s3fleet` command."""

import re
import shlex
import sys
from typing import Annotated, Any

import typer

from orchestrator.cli.commands import (
    access,
    adopt_and_migrate,
    backups,
    billing,
    deploying,
    operating,
    preparing,
    reporting,
    resizing,
)
from orchestrator.cli.runner import INTERRUPTED, print_json
from orchestrator.cli.text import printable
from orchestrator.model.errors import Problem
from orchestrator.model.results import Result

app = typer.Typer(
    help="Give each tenant its own S3 server, and prove that it works.",
    epilog="\b\nFrom nothing to a running fleet:\n"
    "  s3fleet init --topology standalone\n  s3fleet plan\n  s3fleet deploy\n  s3fleet credentials acme",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

for group in (
    preparing,
    deploying,
    operating,
    reporting,
    billing,
    backups,
    resizing,
    adopt_and_migrate,
    access,
):
    app.add_typer(group.app)


def _version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"s3fleet {version('s3fleet')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None: ...


def _picks_tenants(context: Any) -> bool:
    """Whether the command has no arguments of its own, so that a stray word is likely a tenant."""
    return all(parameter.param_type_name == "option" for parameter in context.command.params)


def _usage_problem(error: typer.TyperException) -> Problem:
    context = getattr(error, "ctx", None)
    command = context.command_path if context else "s3fleet"
    text = error.format_message().replace("Value error, ", "").removeprefix("Invalid value: ")
    fix = f"see `{command} --help`"
    if command == "s3fleet" and text.startswith("No such option"):
        fix = f"options follow the command, as in `s3fleet plan -f FILE`; {fix}"
    elif typed := re.match(r"No such command '(help|version)'", text):
        text, fix = f"{typed[0]}.", f"run `s3fleet --{typed[1]}`"
    elif text.startswith("No such option: --dry-run"):
        fix = "`s3fleet plan` shows what a deploy would do; other commands show their plan, and ask"
    elif (extra := re.search(r"extra argument\S* \(([a-z0-9*-]+)\)$", text)) and _picks_tenants(context):
        fix = f"choose tenants with -t, as in `{command} -t {shlex.quote(extra[1])}`"
    return Problem(command, printable(text), fix, "usage")


def run(words: list[str]) -> int:
    try:
        return int(app(words, prog_name="s3fleet", standalone_mode=False) or 0)
    except typer.TyperException as error:
        if not words:
            print(error.format_message(), file=sys.stderr)
            return 2
        return _report(_usage_problem(error), words, 2)


def interrupted(words: list[str]) -> int:
    """Before a command has begun, which would report that itself."""
    problem = Problem("s3fleet", "interrupted", "run the command again", "interrupted")
    return _report(problem, words, INTERRUPTED)


def _report(problem: Problem, words: list[str], code: int) -> int:
    if "--json" in words:
        print_json(Result(errors=[problem]), code, {})
        sys.stdout.flush()
    print(f"error: {problem.where}: {problem.problem}\n  fix: {problem.fix}", file=sys.stderr)
    return code
