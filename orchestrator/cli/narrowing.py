"""Typer builds every option of every command before it reads the first word. This leaves it less to build."""

import copy
import inspect
from collections.abc import Sequence

import typer
from typer.models import CommandInfo


def _commands(app: typer.Typer) -> list[CommandInfo]:
    groups = (group.typer_instance for group in app.registered_groups if group.typer_instance)
    return [*app.registered_commands, *(command for group in groups for command in _commands(group))]


def _without_options(command: CommandInfo) -> CommandInfo:
    return CommandInfo(command.name, callback=lambda: None, help=inspect.getdoc(command.callback))


def narrowed(app: typer.Typer, words: Sequence[str]) -> typer.Typer:
    """An app that answers these words as `app` would."""
    commands = _commands(app)
    if list(words) in (["--help"], ["-h"], ["--version"]):
        needed = list(map(_without_options, commands))
    else:
        needed = [command for command in commands if words and command.name == words[0]]
    narrow = copy.copy(app)
    narrow.registered_commands, narrow.registered_groups = needed or commands, []
    return narrow
