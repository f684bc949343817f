"""Styled text and tables. It is never markup, and never holds a control character."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text

Span = str | tuple[str, str]  # text, or text and style
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def styled(*spans: Span) -> "Text":
    from rich.text import Text

    return Text.assemble(*(printable(s) if isinstance(s, str) else (printable(s[0]), s[1]) for s in spans))


def plain(*spans: Span) -> str:
    return printable("".join(span if isinstance(span, str) else span[0] for span in spans))


def _width(span: Span) -> int:
    text = plain(span)
    return len(text) if text.isascii() and text.isprintable() else styled(span).cell_len


def _trimmed(spans: Sequence[Span]) -> list[Span]:
    """Without spaces at the end."""
    kept = list(spans)
    while kept and not plain(kept[-1]).strip():
        kept.pop()
    if kept:
        kept[-1] = (plain(kept[-1]).rstrip(), "" if isinstance(kept[-1], str) else kept[-1][1])
    return kept


def table_lines(headers: Sequence[str], rows: Sequence[Sequence[Span]], room: int) -> Iterator[list[Span]]:
    """Never cuts a cell, as people copy endpoints: where there is no room, each row becomes a block."""
    titles: Sequence[Span] = [(header, "dim") for header in headers]
    widths = [max(map(_width, column)) for column in zip(titles, *rows, strict=True)]
    if sum(widths) + 2 * (len(widths) - 1) <= room:
        for row in (titles, *rows):
            padded = ((cell, " " * (w - _width(cell) + 2)) for cell, w in zip(row, widths, strict=True))
            yield _trimmed([span for pair in padded for span in pair])
        return
    for first, *others in rows:
        yield _trimmed([first])
        for header, cell in zip(headers[1:], others, strict=True):
            if plain(cell):
                yield _trimmed([(f"  {header.lower()}: ", "dim"), cell])
