"""The manual's pages and examples, for the tests that run them."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
NOT_RUN = "# Not run by the tests: "  # the first line of such a block, with the reason


@dataclass(frozen=True)
class Block:
    title: str  # of the nearest heading above it
    language: str
    text: str

    @property
    def must_run(self):
        return self.language in ("sh", "console") and not re.match(rf"{NOT_RUN}\w", self.text)


def blocks_of(markdown):
    found, title, tokens = [], "", MarkdownIt().parse(markdown)
    for number, token in enumerate(tokens):
        if token.type == "heading_open":
            title = tokens[number + 1].content
        elif token.type in ("fence", "code_block"):
            found.append(Block(title, token.info, token.content))
    return found


def blocks_under(page, title):
    return [block for block in blocks_of((ROOT / page).read_text()) if block.title == title]


def section(page, title):
    """From a heading to the next of the second level."""
    return re.search(rf"^#+ {re.escape(title)}\n(.*?)(?=^## |\Z)", (ROOT / page).read_text(), re.M | re.S)[1]


def script(page, title):
    (text,) = [block.text for block in blocks_under(page, title) if block.language == "sh"]
    return text


def example(page, title):
    """What the YAML under a heading says."""
    (text,) = [block.text for block in blocks_under(page, title) if block.language == "yaml"]
    return yaml.safe_load(text)


def replaced(text, replacements):
    """Fails where an example no longer has what a test swaps out."""
    for old, new in replacements.items():
        assert old in text, f"{old!r} is not in:\n{text}"
        text = text.replace(old, new)
    return text
