"""YAML text as the parser's events, what to say when it has none, and values as YAML text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml  # type: ignore[import-untyped]

from orchestrator.model.errors import Problem, Refusal
from orchestrator.spec.directories import RANGE
from orchestrator.spec.mistakes import Report, printable

MAX_DEPTH = 20
TOO_DEEP = (f"nested more than {MAX_DEPTH} levels deep", "flatten it")
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML can be built without libyaml
# YAML 1.2 allows the colons of `{logs:, site:}` and `[::1]`, and libyaml does not.
# So it is shown a noncharacter in their place, which no value may hold.
_AWKWARD_COLON = re.compile(r""":(?:(?<![]}"']:)(?=[]},])|(?<=[\s[,]:)(?=:))""")
_STAND_IN = "\ufdef"
_ANCHOR_NAME = (
    "an anchor or alias has more in its name than ASCII letters, digits, `-` and `_`",
    "rename it, or quote a value that starts with `*` or `&`",
)


def events(text: str, report: Report) -> Iterator[Any]:
    def refusal(index: int, problem: str, fix: str) -> Refusal:
        return Refusal.at(report.where(text.count("\n", 0, index) + 1), problem, fix, "spec")

    # The parser takes these for line ends, which would alter a value or end a comment unseen.
    if found := re.search("[\x85\u2028\u2029]", text):
        problem = f"this line holds an invisible line break, U+{ord(found[0]):04X}"
        raise refusal(found.start(), problem, "remove it, or retype the line")
    if _STAND_IN in text:
        raise refusal(text.index(_STAND_IN), "this line holds a control character", "remove it")
    try:
        for event in yaml.parse(_AWKWARD_COLON.sub(_STAND_IN, text), _Parser):
            if getattr(event, "anchor", None):  # libyaml would read `&a:1 x` as the value `:1 x`
                start = event.start_mark.index
                if re.match(r"&[\w-]+[:?%@`]", text[start : start + len(event.anchor) + 2]):
                    raise refusal(start, *_ANCHOR_NAME)
            if type(event) is yaml.ScalarEvent and _STAND_IN in event.value:
                event.value = event.value.replace(_STAND_IN, ":")
            yield event
    except yaml.MarkedYAMLError as error:
        raise Refusal(_syntax_problem(error, text.split("\n"), report)) from None
    except yaml.reader.ReaderError as error:
        index = text.index(chr(error.character))
        raise refusal(index, "this line holds a control character", "remove it") from None


def _syntax_problem(error: Any, lines: list[str], report: Report) -> Problem:
    mark = error.problem_mark
    last = min(mark.line, len(lines) - 1)  # the parser adds a missing line end
    where, line = report.where(last + 1), lines[last]
    if RANGE.match(line, mark.column):
        fix = 'put the whole value in quotes: "/disk{1...4}/data"'
        return Problem(where, "a range such as {1...4} needs quotes inside [...] or {...}", fix, "spec")
    if "\t" in line[: mark.column + 1]:
        return Problem(where, "YAML does not allow a tab here", "replace the tabs with spaces", "spec")
    # YAML takes a non-breaking space for a letter, and may stumble only on the next line.
    for number in range(max(last - 1, 0), last + 1):
        if re.search(r"(^ *|[:-])[^\S \t]", lines[number]):
            problem = "this line has a non-breaking or other special space"
            return Problem(report.where(number + 1), problem, "retype it as a plain space", "spec")
    if error.context in ("while scanning an anchor", "while scanning an alias"):
        return Problem(where, *_ANCHOR_NAME, "spec")
    if "nesting depth" in error.problem:  # libyaml reads ahead, and may meet its own limit first
        return Problem(where, *TOO_DEEP, "spec")
    if "escape" in error.problem:
        fix = "correct or remove it; inside single quotes, a backslash stays as it is"
        return Problem(where, "not valid YAML: a bad escape", fix, "spec")
    # The parser's own rendering quotes the line, which may hold a secret; single characters are safe.
    problem = "not valid YAML: " + printable(re.sub(r" '!.+'", "", error.problem))
    if error.context and error.context_mark:
        problem += f", {error.context} from line {min(error.context_mark.line, last) + 1}"
    fix = "check the indentation, quotes and brackets on this line and just above"
    return Problem(where, problem, fix, "spec")


class _Writer(yaml.SafeDumper):  # type: ignore[misc]
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)  # a list stands further in than its key


# Text that PyYAML would leave without quotes, and Kubernetes would then take for a switch or a number.
_Writer.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"(?i)([yn]|[-+]?(0[box]\w+|\.?\d[\d_]*(\.[\d_]*)?(e[-+]?\d+)?))$"),
    None,
)


def as_yaml(documents: Iterable[Any], **style: Any) -> str:
    """`style` is for `yaml.dump_all`."""
    copies = json.loads(json.dumps(list(documents)))  # or shared lists would get anchors
    return str(yaml.dump_all(copies, Dumper=_Writer, **style))
