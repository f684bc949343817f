"""Adds a tenant to fleet.yml, leaving every other byte as the operator saved it."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped]

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.spec import Spec
from orchestrator.spec.document import parse
from orchestrator.spec.files import as_text, encoding_of, mark_of
from orchestrator.spec.load import load_spec
from orchestrator.spec.mistakes import Report
from orchestrator.spec.syntax import as_yaml, events

# A tenant that says where its data is takes none of these from `defaults`.
_NEVER_INHERITED = ("hosts", "drives", "paths", "pools", "kubernetes")


def _as_yaml(name: str, block: Mapping[str, Any], step: int) -> str:
    return as_yaml([{name: block}], indent=step, width=10_000, sort_keys=False)


def _children(stream: Iterator[Any]) -> Iterator[list[Any]]:
    """The events of each key and each value, in a mapping that has just begun."""
    child, depth = [], 0
    for event in stream:
        child.append(event)
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth == 0:
            yield child
            child = []


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"


def _with_entry(text: str, name: str, block: Mapping[str, Any], report: Report) -> str:
    newline = _newline_of(text)
    stream = events(text, report)
    root = next(event for event in stream if isinstance(event, yaml.MappingStartEvent))
    children = _children(stream)
    pairs = zip(children, children, strict=False)
    key, tenants = next((k[0], v) for k, v in pairs if getattr(k[0], "value", None) == "tenants")
    start, end, inside = tenants[0].start_mark.index, tenants[-1].end_mark.index, tenants[1:-1]
    if root.flow_style or (inside and tenants[0].flow_style):
        entry = json.dumps({name: block}, ensure_ascii=False)
        if len(tenants) == 1:
            return text[:start] + entry + text[end:]
        brace = text.index("{", start) + 1
        return text[:brace] + entry[1:-1] + ("," if inside else "") + text[brace:]
    if inside:
        indent = inside[0].start_mark.column
        lines = text[:end].splitlines(keepends=True)
        # Blank lines, and comments that are not indented, belong to whatever follows.
        while not lines[-1].strip() or lines[-1][: key.start_mark.column + 1].lstrip().startswith("#"):
            lines.pop()
        before = "".join(lines)
        after = text[len(before) :]
    else:
        indent = key.start_mark.column + 2
        if getattr(tenants[0], "value", None) != "":  # {} or null
            text = text[:start].rstrip(" ") + text[end:]
        line = text[key.end_mark.index :].splitlines(keepends=True)[0]
        before, after = text[: key.end_mark.index] + line, text[key.end_mark.index + len(line) :]
    added = _as_yaml(name, block, max(2, min(indent - key.start_mark.column, 8))).splitlines()
    before += "" if before.endswith(("\n", "\r")) else newline
    return before + "".join(" " * indent + line + newline for line in added) + after


def with_tenant(where: str, saved: bytes, name: str, block: Mapping[str, Any]) -> bytes:
    """Keys that `defaults` has and the block lacks are written as null, so that none of them applies."""
    text, report = as_text(saved), Report(where)
    with suppress(Refusal, StopIteration):
        before = parse(text, report)
        if "tenants" not in before.value:  # it has only `include`
            newline = _newline_of(text)
            text += f"{'' if text.endswith(newline) else newline}tenants:{newline}"
        unset = (key for key in before.at("defaults").entries() if key not in (*block, *_NEVER_INHERITED))
        block = {**block, **dict.fromkeys(unset)}
        edited = _with_entry(text, name, block, report)
        tenants = {tenant: place.value for tenant, place in before.at("tenants").entries().items()}
        tenants |= parse(_as_yaml(name, block, 2), report).value
        if parse(edited, report).value == {**before.value, "tenants": tenants}:
            return mark_of(saved) + edited.encode(encoding_of(saved))
    fix = "write `tenants:` as a mapping of its own, without an alias, then run the command again"
    raise Refusal.at(where, "a tenant cannot be added to it without changing something else", fix, "spec")


def load_edited(spec: Spec, where: str, edited: bytes) -> Spec:
    """Reads the text as if it were the spec, so that nothing is saved that the next command would refuse."""
    with tempfile.NamedTemporaryFile(dir=spec.folder, prefix=f".{spec.path.name}.") as draft:
        draft.write(edited)
        draft.flush()
        try:
            return load_spec(Path(draft.name), os.fspath(spec.inventory or ""), isolating=True)
        except Refusal as refusal:
            problems = []
            for found in refusal.problems:
                key = found.where.rpartition(": ")[2]
                problem = f"the spec cannot say how it runs: {key}: {found.problem}"
                problems.append(Problem(where, problem, found.fix, "spec"))
            raise Refusal(*problems) from None
