"""YAML text as a parser's events, and what to say when it has none.

libyaml is many times as fast as ruamel.yaml, but knows only YAML 1.1. So it gets the first try,
and ruamel.yaml has the last word on whatever it rejects or might read differently.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import yaml  # type: ignore[import-untyped]

from orchestrator.model.errors import Problem, Refusal
from orchestrator.spec.directories import RANGE
from orchestrator.spec.mistakes import Report, printable

if TYPE_CHECKING:
    from ruamel.yaml.error import MarkedYAMLError

# Found by comparing the two on random text, as tests/fuzz does.
_DISPUTED = re.compile(
    r"""
    \ufeff
    | [\s\[{,](?::\S|\?)  # a value such as ::1
    | (?:^|[\s\[{,])[&*][\w-]+[:?%@`]  # an anchor with punctuation in its name
    """,
    re.VERBOSE,
)


class NotQuick(Exception):
    """The text is one for `exact_events`."""


def check_line_breaks(text: str, report: Report) -> None:
    """Both parsers take these for line ends, which would alter a value or end a comment unseen."""
    if found := re.search("[\x85\u2028\u2029]", text):
        where = report.where(text.count("\n", 0, found.start()) + 1)
        problem = f"this line holds an invisible line break, U+{ord(found[0]):04X}"
        raise Refusal(Problem(where, problem, "remove it, or retype the line", "spec"))


def quick_events(text: str) -> Iterator[Any]:
    if not yaml.__with_libyaml__ or _DISPUTED.search(text):
        raise NotQuick
    try:
        yield from iter(yaml.CBaseLoader(text).get_event, None)
    except (yaml.YAMLError, UnicodeError):
        raise NotQuick from None


def exact_events(text: str, report: Report) -> Iterator[Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError
    from ruamel.yaml.reader import ReaderError

    line = 1
    try:
        for event in YAML(typ="safe", pure=True).parse(text):
            line = event.start_mark.line + 1
            yield event
    except MarkedYAMLError as error:
        raise Refusal(_syntax_problem(error, text.split("\n"), report)) from None
    except ReaderError as error:
        where = report.where(text.count("\n", 0, error.position) + 1)
        raise Refusal(Problem(where, "this line holds a control character", "remove it", "spec")) from None
    except (ValueError, OverflowError, AssertionError):  # how the parser meets "\UFFFFFFFF" and `%YAML 1.9`
        problem = "not valid YAML: a bad escape or directive at or after this line"
        raise Refusal(Problem(report.where(line), problem, "correct or remove it", "spec")) from None


def _syntax_problem(error: "MarkedYAMLError", lines: list[str], report: Report) -> Problem:
    mark = error.problem_mark or error.context_mark
    where = report.where(mark.line + 1)
    line = lines[mark.line]
    if RANGE.match(line, mark.column):
        fix = 'put the whole value in quotes: "/disk{1...4}/data"'
        return Problem(where, "a range such as {1...4} needs quotes inside [...] or {...}", fix, "spec")
    if "\t" in line[: mark.column + 1]:
        return Problem(where, "YAML does not allow a tab here", "replace the tabs with spaces", "spec")
    # YAML takes a non-breaking space for a letter, and may stumble only on the next line.
    for number in range(max(mark.line - 1, 0), mark.line + 1):
        if re.search(r"(^ *|[:-])[^\S \t]", lines[number]):
            problem = "this line has a non-breaking or other special space"
            return Problem(report.where(number + 1), problem, "retype it as a plain space", "spec")
    # The parser's own rendering quotes the line, which may hold a secret; single characters are safe.
    reason = re.sub(r" '!.+'", "", error.problem or "cannot be parsed")
    problem = f"not valid YAML: {printable(reason)}"
    if error.context and error.context_mark:
        problem += f", {error.context} from line {error.context_mark.line + 1}"
    return Problem(
        where, problem, "check the indentation, quotes and brackets on this line and just above", "spec"
    )
