"""Adds a tenant to fleet.yml, leaving every other byte as the operator saved it."""

import io
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode

from orchestrator.model.errors import Problem, Refusal
from orchestrator.model.spec import Spec
from orchestrator.spec.files import as_text, encoding_of
from orchestrator.spec.load import load_spec

# A tenant that says where its data is takes none of these from `defaults`.
_NEVER_INHERITED = ("hosts", "drives", "paths", "pools", "kubernetes")


def _values(text: str) -> Any:
    return YAML(typ="base", pure=True).load(text)


def _default_keys(block: Any) -> list[str]:
    if isinstance(block, list):
        return [key for merged in block for key in _default_keys(merged)]
    keys = block if isinstance(block, dict) else {}
    return [key for key in keys if key != "<<"] + (_default_keys(keys["<<"]) if "<<" in keys else [])


def _as_yaml(name: str, block: Mapping[str, Any], step: int) -> list[str]:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width, yaml.allow_unicode = False, 10_000, False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.indent(mapping=step, sequence=step + 2, offset=step)
    yaml.dump({name: json.loads(json.dumps(block))}, stream)  # a copy, or shared lists would get anchors
    return stream.getvalue().splitlines()


def _with_entry(text: str, name: str, block: Mapping[str, Any]) -> str:
    newline = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    root = YAML(typ="base", pure=True).compose(text)
    key, tenants = next(pair for pair in root.value if pair[0].value == "tenants")
    start, end = tenants.start_mark.index, tenants.end_mark.index
    if root.flow_style or (tenants.value and getattr(tenants, "flow_style", False)):
        entry = json.dumps({name: block}, ensure_ascii=False)
        if isinstance(tenants, ScalarNode):
            return text[:start] + entry + text[end:]
        brace = text.index("{", start) + 1
        return text[:brace] + entry[1:-1] + ("," if tenants.value else "") + text[brace:]
    if isinstance(tenants, MappingNode) and tenants.value:
        indent = tenants.value[0][0].start_mark.column
        lines = text[:end].splitlines(keepends=True)
        # Blank lines, and comments that are not indented, belong to whatever follows.
        while not lines[-1].strip() or lines[-1][: key.start_mark.column + 1].lstrip().startswith("#"):
            lines.pop()
        before = "".join(lines)
        after = text[len(before) :]
    else:
        indent = key.start_mark.column + 2
        if tenants.value != "":  # {} or null
            text = text[:start].rstrip(" ") + text[end:]
        line = text[key.end_mark.index :].splitlines(keepends=True)[0]
        before, after = text[: key.end_mark.index] + line, text[key.end_mark.index + len(line) :]
    added = _as_yaml(name, block, max(2, min(indent - key.start_mark.column, 8)))
    before += "" if before.endswith(("\n", "\r")) else newline
    return before + "".join(" " * indent + line + newline for line in added) + after


def with_tenant(where: str, saved: bytes, name: str, block: Mapping[str, Any]) -> bytes:
    """Keys that `defaults` has and the block lacks are written as null, so that none of them applies."""
    text, encoding = as_text(saved), encoding_of(saved)
    mark = saved.removesuffix(text.encode(encoding))
    try:
        before = _values(text)
        unset = (
            key for key in _default_keys(before.get("defaults")) if key not in (*block, *_NEVER_INHERITED)
        )
        block = {**block, **dict.fromkeys(unset)}
        edited = _with_entry(text, name, block)
        tenants = before["tenants"] if isinstance(before["tenants"], dict) else {}
        expected = {**before, "tenants": {**tenants, **_values("\n".join(_as_yaml(name, block, 2)))}}
        if _values(edited) == expected:
            return mark + edited.encode(encoding)
    except (YAMLError, StopIteration):
        pass
    fix = "write `tenants:` as a mapping of its own, without an alias, then run the command again"
    raise Refusal(
        Problem(where, "a tenant cannot be added to it without changing something else", fix, "spec")
    )


def load_edited(spec: Spec, where: str, edited: bytes) -> Spec:
    """Reads the text as if it were the spec, so that nothing is saved that the next command would refuse."""
    with tempfile.NamedTemporaryFile(dir=spec.folder, prefix=f".{spec.path.name}.") as draft:
        draft.write(edited)
        draft.flush()
        try:
            return load_spec(Path(draft.name), os.fspath(spec.inventory or ""), isolating=True)
        except Refusal as refusal:
            problems = (
                Problem(
                    where,
                    f"the spec cannot say how it runs: {p.where.rpartition(': ')[2]}: {p.problem}",
                    p.fix,
                    "spec",
                )
                for p in refusal.problems
            )
            raise Refusal(*problems) from None
