"""The typed building blocks of the schema: how each kind of value is checked and shown to editors."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, ClassVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationInfo,
    model_validator,
)

from orchestrator.spec import values
from orchestrator.spec.document import Null
from orchestrator.spec.files import Files
from orchestrator.spec.mistakes import Invalid, unknown


class Section(BaseModel):
    """A mapping with fixed keys. An empty value counts as not given."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, hide_input_in_errors=True)
    # Keys that people will try, with the problem and the remedy for each.
    refused: ClassVar[dict[str, tuple[str, str]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _prepare(cls, data: object) -> dict[str, object]:
        if isinstance(data, Null):
            return {}
        known = cls.model_fields
        if not isinstance(data, dict):
            raise Invalid("expected a mapping", f"write `key: value` pairs from: {', '.join(known)}")
        # pydantic's error for an unknown key carries the key's value, so a way to explain it takes its place.
        return {
            key: value if key in known else partial(cls.explain, key)
            for key, value in data.items()
            if key not in known or not isinstance(value, Null)
        }

    @classmethod
    def explain(cls, key: str) -> Invalid:
        """Why a key that is not among the fields is wrong."""
        if key in cls.refused:
            return Invalid(*cls.refused[key])
        return unknown("unknown key", key, cls.model_fields)


def text(read: Callable[[str], object], shown_as: Any = str) -> PlainValidator:
    """One line of text, given to `read`. Editors see YAML's own types, which `shown_as` lists."""
    return PlainValidator(lambda value: read(values.line(value)), json_schema_input_type=shown_as)


def described(description: str, default: Any = None, **extra: Any) -> Any:
    return Field(default, description=description, **extra)


def choice(choices: Any) -> PlainValidator:
    return text(lambda word: values.choice(word, get_args(choices)), choices)


def from_file(read: Callable[[Files, str], object]) -> PlainValidator:
    """A path, replaced by what the file holds."""

    def validate(value: object, info: ValidationInfo) -> object:
        assert isinstance(info.context, Files)
        if isinstance(value, str) and value.lstrip().startswith(("-----BEGIN", "{")):
            raise Invalid("expected a path, found a file's contents", "save them in a file and name it here")
        return read(info.context, values.line(value))

    return PlainValidator(validate, json_schema_input_type=str)


def one_or_more(shown_as: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=shown_as | list[shown_as],
    )


Text = Annotated[str, text(str, str | int)]
Port = Annotated[int, Field(ge=1, le=65535)]
