"""The Typer app: every group of commands, in the order that --help lists them."""

from typing import Annotated

import typer

from orchestrator.cli.commands import adopt_and_migrate, deploying, operating, preparing, reporting, resizing

app = typer.Typer(
    help="Give each tenant its own S3 server, and prove that it works.",
    epilog="\b\nFrom nothing to a running fleet:\n"
    "  s3fleet init --topology standalone\n  s3fleet plan\n  s3fleet deploy\n  s3fleet credentials acme",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for group in (preparing, deploying, operating, reporting, resizing, adopt_and_migrate):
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
