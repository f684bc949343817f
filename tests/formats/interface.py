"""Describes today's interface in the terms of a release's interface.yml."""

import shlex
import typing

import typer.main

from orchestrator.cli.main import app
from tests.formats.stored import listing

_KINDS = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


def frozen(section, release):
    return listing("interface.yml", release)[section]


def command_line():
    """By command: its arguments and options, their choices and defaults, and which of them it needs."""
    root = typer.main.get_command(app)
    return {name: list(_about(command)) for name, command in {"s3fleet": root, **root.commands}.items()}


def _about(command):
    arguments = [param for param in command.params if param.param_type_name == "argument"]
    options = [param for param in command.params if param not in arguments]
    for place, param in enumerate((*arguments, *options), 1):
        for name in [f"argument {place}"] if param in arguments else param.opts:
            yield name if param in arguments or param.is_flag else f"{name} VALUE"
            if param.required:
                yield f"needs {name}"
            if param.multiple or param.nargs == -1:
                yield f"{name} repeats"
            if typing.get_origin(kind := param.type_descriptor.annotation) is typing.Literal:
                yield from (f"{name} {choice}" for choice in typing.get_args(kind))
            if param.default and not isinstance(param.default, int | float):  # numbers may be tuned
                yield f"{name} defaults to {param.default}"


def spec_keys(schema):
    """By key: the kinds of value that it takes, its choices, its default and what it requires."""
    found = {}

    def visit(node, path):
        said = found.setdefault(path or ".", [])
        if "$ref" in node:
            visit(schema["$defs"][node["$ref"].rpartition("/")[2]], path)
        for each in node.get("anyOf", ()):
            visit(each, path)
        said += [node["type"]] if "type" in node else []
        said += [f"= {choice}" for choice in node.get("enum", [node["const"]] if "const" in node else ())]
        said += [f"defaults to {node['default']}"] if node.get("default") is not None else []
        said += [f"needs {name}" for name in node.get("required", ())]
        for name, each in node.get("properties", {}).items():
            visit(each, f"{path}.{name}")
        for step, each in ((".*", node.get("additionalProperties")), ("[]", node.get("items"))):
            if isinstance(each, dict):
                visit(each, path + step)

    visit(schema, "")
    return found


def json_keys(value, path=""):
    """Each key's path and the kind of its value, which is None where it was null."""
    yield path or ".", _KINDS.get(type(value))
    if isinstance(value, list):
        for item in value:
            yield from json_keys(item, f"{path}[]")
    elif isinstance(value, dict) and path != ".schema":  # that one is compared by its meaning
        for key, item in value.items():
            yield from json_keys(item, f"{path}.{'*' if path == '.tenants' else key}")


def breaks(old, new):
    """What was offered and no longer is, and what is needed and was not."""
    found = [f"{name} is gone" for name in old if name not in new]
    for name in (name for name in old if name in new):
        was, now = set(old[name]), set(new[name])
        found += [f"{name} lost {each}" for each in sorted(was - now) if not each.startswith("needs ")]
        found += [f"{name} now {each}" for each in sorted(now - was) if each.startswith("needs ")]
    return found


def replay(project, stage):
    """Runs a stage's commands in order. Each must exit as it did, and print every key that it did."""
    for step in frozen("outputs", project.release)[stage]:
        kinds = {}
        for path, kind in json_keys(project.run(*shlex.split(step["run"]), code=step["exit"]).json):
            kinds.setdefault(path, set()).add(kind)
        gone = [path for path in step["keys"] if path not in kinds]
        changed = [
            path for path, kind in step["keys"].items() if kind and kinds.get(path, set()) - {kind, None}
        ]
        assert (gone, changed) == ([], []), f"s3fleet {step['run']}"
