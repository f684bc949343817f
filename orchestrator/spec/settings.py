"""Validates a mapping key by key, so that one bad key does not hide the mistakes in the others."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from orchestrator.spec.document import Place
from orchestrator.spec.fields import Section
from orchestrator.spec.files import Files
from orchestrator.spec.mistakes import Invalid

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

    @property
    def given(self) -> bool:
        return self.broken or self.value is not None


def read_settings(
    section: type[Section], place: Place, files: Files, only: Collection[str] | None = None
) -> dict[str, Setting]:
    """The keys written at `place`. A misspelt key yields a broken setting under the name it stands for."""
    settings: dict[str, Setting] = {}
    for key, entry in place.entries().items():
        if only is not None and key not in only:
            continue
        try:
            model = section.model_validate({key: entry.value}, context=files)
            settings[key] = Setting(entry, getattr(model, key) if model.model_fields_set else None)
        except ValidationError as error:
            settings.setdefault(_complain(error, place) or key, Setting(entry, broken=True))
    return settings


def _complain(error: ValidationError, place: Place) -> str | None:
    """Reports each of pydantic's errors. Returns what a misspelt key directly at `place` stands for."""
    found = [(details["loc"], details["type"], _explain(details)) for details in error.errors()]
    meant = {(*loc[:-1], why.meant) for loc, kind, why in found if kind == "extra_forbidden" and why.meant}
    for loc, kind, why in found:
        if kind != "missing" or loc not in meant:
            steps = [step for step in (*loc, why.key) if step is not None and step != "[key]"]
            place.at(*steps).complain(why.problem, why.fix)
    return next((str(loc[0]) for loc in meant if len(loc) == 1), None)


def _explain(details: Mapping[str, Any]) -> Invalid:
    context = details.get("ctx", {})
    for candidate in (context.get("error"), details["input"]):
        if isinstance(candidate, Invalid):
            return candidate
    problem, fix = _WORDING.get(details["type"], (details["msg"], "correct the value"))
    return Invalid(problem, fix.format(**context))
