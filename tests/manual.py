"""The manual's pages and examples, for the tests that run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def section(page, title):
    """From a heading to the next of the second level."""
    return re.search(rf"^#+ {re.escape(title)}\n(.*?)(?=^## |\Z)", (ROOT / page).read_text(), re.M | re.S)[1]


def script(page, title):
    (block,) = re.findall(r"```sh\n(.*?)```", section(page, title), re.S)
    return block


def replaced(text, replacements):
    """Fails where an example no longer has what a test swaps out."""
    for old, new in replacements.items():
        assert old in text, f"{old!r} is not in:\n{text}"
        text = text.replace(old, new)
    return text
