"""Validates a mapping key by key, so that one bad key does not hide the mistakes in the others."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrator.model.errors import Problem
from orchestrator.spec.document import Null, Place
from orchestrator.spec.fields import Section
from orchestrator.spec.files import Files
from orchestrator.spec.mistakes import MAX_PROBLEMS, BadFile, Invalid

_WHOLE = ("expected a whole number", "write digits only")
_NUMBER = ("expected a number", "write a number such as 2 or 1.5")
_SWITCH = ("expected true or false", "write `true` or `false`")
_WORDING = {
    "int_parsing": _WHOLE,
    "int_parsing_size": _WHOLE,
    "int_type": _WHOLE,
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "bool_parsing": _SWITCH,
    "bool_type": _SWITCH,
    "greater_than_equal": ("the number is too small", "give {ge} or more"),
    "less_than_equal": ("the number is too large", "give {le} or less"),
    "dict_type": ("expected a mapping", "write `name: value` entries, without `-` before them"),
    "list_type": ("expected a value or a list, found a mapping", "write [one, two]; quote what has braces"),
    "too_short": ("this is empty", "give at least one entry"),
    "missing": ("this key is missing or empty", "give it a value"),
}


@dataclass(frozen=True)
class Setting:
    place: Place
    value: Any = None  # None when it was left empty, or is broken
    broken: bool = False  # already reported; rules that depend on it stay silent
    bad_files: tuple[Problem, ...] = ()  # for which it has no value; they stop only tenants that use it

    @property
    def given(self) -> bool:
        return self.broken or self.value is not None


Settings = Mapping[str, Setting]
Conflict = tuple[Place, str, str]  # with the problem and the fix


def read_settings(
    section: type[Section], place: Place, files: Files, only: Collection[str] | None = None
) -> dict[str, Setting]:
    """The keys written at `place`. A misspelt key yields a broken setting under the name it stands for."""
    settings: dict[str, Setting] = {}
    for key, entry in place.entries().items():
        if only is not None and key not in only:
            continue
        if key not in section.model_fields:
            why = section.explain(key)
            entry.complain(why.problem, why.fix)
            settings.setdefault(why.meant or key, Setting(entry, broken=True))
        elif isinstance(entry.value, Null):
            settings[key] = Setting(entry)
        else:
            try:
                value = _shape(section, key).validate_python(entry.value, context=files)
                settings[key] = Setting(entry, value)
            except ValidationError as error:
                settings.setdefault(key, _unusable(error, entry))
    return settings


@functools.cache
def _shape(section: type[Section], key: str) -> TypeAdapter[Any]:
    """Building validators is most of the cost of reading a small spec, so only the keys in use get one."""
    return TypeAdapter(section.model_fields[key].rebuild_annotation())


def _unusable(error: ValidationError, place: Place) -> Setting:
    errors = error.errors()[: 2 * MAX_PROBLEMS]  # explaining is slow; a misspelt key can make two
    found = [(details["loc"], details["type"], _explain(details)) for details in errors]
    meant = {(*loc[:-1], why.meant) for loc, kind, why in found if kind == "extra_forbidden" and why.meant}
    problems = []
    for loc, kind, why in found:
        if kind != "missing" or loc not in meant:
            steps = [step for step in (*loc, why.key) if step is not None and step != "[key]"]
            problems.append(Problem(place.at(*steps).where, why.problem, why.fix, "spec"))
    for_tenants = place.report.of_one_tenant or place.keys[0] in ("tenants", "defaults", "backup_stores")
    if for_tenants and all(isinstance(why, BadFile) for *_, why in found):
        place.report.bad_files += problems
        return Setting(place, bad_files=tuple(problems))
    for problem in problems:
        place.report.add(problem)
    return Setting(place, broken=True)


def _explain(details: Mapping[str, Any]) -> Invalid:
    context = details.get("ctx", {})
    why = details["input"]() if details["type"] == "extra_forbidden" else context.get("error")
    if isinstance(why, Invalid):
        return why
    problem, fix = _WORDING.get(details["type"], (details["msg"], "correct the value"))
    return Invalid(problem, fix.format(**context))


def is_given(settings: Settings, key: str) -> bool:
    """Even if its value is a mistake."""
    return key in settings and settings[key].given
