"""YAML as mappings, lists and text that remember their lines.

Built from the parser's events, so that no scalar is ever converted (`no` and `010` stay as written)
and the limits apply before the work is done.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

import yaml  # type: ignore[import-untyped]

from orchestrator.model.errors import Problem, Refusal
from orchestrator.spec import syntax
from orchestrator.spec.mistakes import Report

MAX_VALUES = 250_000
_YAML = "tag:yaml.org,2002:"
_HARMLESS_TAGS = {None, *(_YAML + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}


class Null(str):
    """An empty value, `null` or `~`. It keeps its spelling for the keys that take any text."""


class Block(dict[str, Any]):
    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.size = 1  # in values, with aliases expanded


class Items(list[Any]):
    def __init__(self) -> None:
        self.lines: list[int] = []
        self.size = 1


class Place(NamedTuple):
    """A value and where it stands."""

    value: Any
    line: int
    keys: tuple[str, ...]
    report: Report

    @property
    def where(self) -> str:
        return self.report.where(self.line, self.keys)

    def at(self, *steps: str | int) -> "Place":
        """A value further in. One that is not written down takes its parent's line."""
        value, line, keys = self.value, self.line, self.keys
        for step in steps:
            if isinstance(step, str):
                keys = (*keys, step)
                found = isinstance(value, Block) and step in value
                value, line = (value[step], value.lines[step]) if found else (None, line)
            elif isinstance(value, Items):
                value, line = value[step], value.lines[step]
        return Place(value, line, keys, self.report)

    def entries(self) -> dict[str, "Place"]:
        block, _, keys, report = self
        if not isinstance(block, Block):
            return {}
        return {key: Place(value, block.lines[key], (*keys, key), report) for key, value in block.items()}

    def elements(self) -> list["Place"]:
        """The items of a list; a lone value counts as a list of one."""
        return [self.at(i) for i in range(len(self.value))] if isinstance(self.value, Items) else [self]

    def complain(self, problem: str, fix: str) -> None:
        self.report.add(Problem(self.where, problem, fix, "spec"))


def size_of(value: Any) -> int:
    return value.size if isinstance(value, (Block, Items)) else 1 + len(value or "") // 100


def parse(text: str, report: Report, most_values: int = MAX_VALUES) -> Place:
    """The file's one document. Mistakes that leave the rest readable go to `report`."""
    return _Builder(syntax.events(text, report), report, most_values).document()


class _Builder:
    def __init__(self, stream: Iterator[Any], report: Report, most_values: int) -> None:
        self._most_values = most_values
        self._line = 1
        self._stream = stream
        self._report = report
        self._anchors: dict[str, Any] = {}
        self._values = 0

    def document(self) -> Place:
        root = Place(Null(), 1, (), self._report)
        for event in self._stream:
            if isinstance(event, yaml.NodeEvent):
                line = event.start_mark.line + 1
                value = self._value(event, (), 0)
                if isinstance(root.value, Null):
                    root = Place(value, line, (), self._report)
                elif not isinstance(value, Null):
                    self._line = line
                    self._stop((), "a second YAML document starts here", "remove the `---` above it")
        return root

    def _value(self, event: Any, keys: tuple[str, ...], depth: int) -> Any:
        self._line = event.start_mark.line + 1
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                fix = "define the anchor above, or quote a value that starts with `*`"
                self._stop(keys, "this alias names no finished anchor", fix)
            value = self._anchors[event.anchor]
            self._count(size_of(value), keys)
            return value
        if event.tag not in _HARMLESS_TAGS:
            fix = "quote a value that starts with `!`; keep a secret in a file of its own"
            self._stop(keys, "YAML tags such as !vault are not supported", fix)
        if depth > syntax.MAX_DEPTH:
            self._stop(keys[:3], *syntax.TOO_DEEP)
        if isinstance(event, yaml.ScalarEvent):
            empty = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            value = Null(event.value) if empty and event.tag != _YAML + "str" else event.value
            self._count(size_of(value), keys)
        else:
            before = self._values
            self._count(1, keys)
            build = self._block if isinstance(event, yaml.MappingStartEvent) else self._items
            value = build(keys, depth + 1)
            value.size = self._values - before
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _items(self, keys: tuple[str, ...], depth: int) -> Items:
        items = Items()
        while not isinstance(event := next(self._stream), yaml.SequenceEndEvent):
            items.lines.append(event.start_mark.line + 1)
            items.append(self._value(event, keys, depth))
        return items

    def _block(self, keys: tuple[str, ...], depth: int) -> Block:
        block = Block()
        merged: list[Any] = []
        while not isinstance(event := next(self._stream), yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            key = self._value(event, keys, depth)
            if not isinstance(key, str):
                fix = "quote a value that starts with `{` or `[`; the spec is not a template"
                self._stop(keys, "a key must be plain text", fix)
            value = self._value(next(self._stream), (*keys, key), depth)
            if isinstance(value, Null) and not value and not getattr(event, "style", None):
                key = key.removesuffix(":")  # it is left on the keys of `{logs:, site:}`
            if key == "<<":
                sources = value if isinstance(value, Items) else [value]
                if not all(isinstance(source, Block) for source in sources):
                    self._line = line
                    self._stop(keys, "`<<` merges mappings only", "write `<<: *anchor` or `<<: [*one, *two]`")
                merged += sources
            elif key in block:
                problem = f"duplicate key, first given on line {block.lines[key]}"
                Place(value, line, (*keys, key), self._report).complain(problem, "keep one of them")
            else:
                block[str(key)], block.lines[key] = value, line
        return _merge(block, merged) if merged else block

    def _count(self, values: int, keys: tuple[str, ...]) -> None:
        self._values += values
        if self._values > self._most_values:
            what = "file" if self._report.of_one_tenant else "spec"
            problem = f"the {what} has more than {self._most_values:,} values once aliases are expanded"
            self._stop(keys, problem, "use fewer aliases, or split the fleet into several specs")

    def _stop(self, keys: tuple[str, ...], problem: str, fix: str) -> NoReturn:
        raise Refusal.at(self._report.where(self._line, keys), problem, fix, "spec")


def _merge(own: Block, sources: list[Block]) -> Block:
    """Merged keys come first, so that pools added to inherited ones follow them."""
    block = Block()
    for source in (*sources, own):
        for key, value in source.items():
            if source is own or key not in block:
                block[key], block.lines[key] = value, source.lines[key]
    return block
