"""Renders templates. The operator's text is only ever a value in them, quoted for its format."""

import functools
import json
import re
import threading
from typing import TYPE_CHECKING

from orchestrator.resources import ENGINE_PACKAGES, TEMPLATES

if TYPE_CHECKING:
    from jinja2 import Environment, Template

_compiling = threading.Lock()
_NEEDS_QUOTES = re.compile(r"""[\s\\"';]""")
_NEEDS_ESCAPES = re.compile(r"['\n\\]")


def _double_quoted(text: str, specials: str) -> str:
    return '"' + "".join("\\" + letter if letter in specials else letter for letter in text) + '"'


def env_value(text: str) -> str:
    """For EnvironmentFile=. Before systemd 241, a backslash escapes even within single quotes."""
    return _double_quoted(text, '\\"`$') if _NEEDS_ESCAPES.search(text) else f"'{text}'"


def unit_value(text: str) -> str:
    """For a setting that takes the rest of its line, such as User=, and would keep any quotes."""
    return text.replace("%", "%%")


def unit_word(text: str) -> str:
    plain = text and not _NEEDS_QUOTES.search(text)
    return unit_value(text if plain else _double_quoted(text, '\\"'))


def unit_command(argv: tuple[str, ...]) -> str:
    return " ".join(unit_word(word).replace("$", "$$") for word in argv)


@functools.cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=FileSystemLoader([TEMPLATES, ENGINE_PACKAGES]),
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2"], default_for_string=False),
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        toml=functools.partial(json.dumps, ensure_ascii=False),
        env_value=env_value,
        unit_value=unit_value,
        unit_word=unit_word,
        unit_command=unit_command,
        quoted=json.dumps,
    )
    return environment


@functools.cache
def _template(name: str) -> "Template":
    template = _environment().get_template(name)
    template.globals = dict(template.globals)  # Jinja copies its ChainMap for each rendering, slowly
    return template


def render(template: str, **values: object) -> str:
    with _compiling:  # or each tenant's thread would compile the same template
        compiled = _template(template)
    return compiled.render(values)
