"""The manual's examples are ones that the product takes, and its links lead somewhere."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest
import typer.main

from orchestrator.cli.app import app
from orchestrator.spec.load import load_spec
from tests.unit.test_spec_load import DEFAULTS, FILES, HEAD

ROOT = Path(__file__).parents[2]
PAGES = {page: page.read_text() for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
COMMANDS = typer.main.get_command(app).commands


def blocks(language):
    return [
        pytest.param(block, id=page.name)
        for page, text in PAGES.items()
        for block in re.findall(rf"```{language}\n(.*?)```", text, re.S)
    ]


def whole_spec(example):
    """An example may be a spec, some of its top keys, a tenant, or some of a tenant's keys."""
    if example.startswith("version:"):
        return example
    if example.startswith("tenants:"):
        return HEAD + example
    if example.startswith("defaults:"):
        return f"{HEAD}{example}tenants:\n  acme: {{topology: standalone, hosts: a, drives: /data}}\n"
    tenant = example if example.startswith("  ") else f"  acme:\n{textwrap.indent(example, '    ')}"
    return f"{HEAD}{DEFAULTS}tenants:\n{tenant}"


@pytest.mark.parametrize("example", blocks("yaml"))
def test_each_spec_example_loads(tmp_path, example):
    for name, content in {**FILES, "fleet.yml": whole_spec(example)}.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert load_spec(tmp_path / "fleet.yml").tenants


def test_each_command_and_option_exists():
    scripts = "\n".join(param.values[0] for param in blocks("sh"))
    lines = re.findall(r"(?:^|\$\()s3fleet ([^#)|\n]+)", scripts, re.M)
    lines += re.findall(r"`s3fleet ([a-z][^`\n]*)`", "\n".join(PAGES.values()))
    lines += re.findall(r"^\| `([a-z][a-z-]* [^`]*)`", PAGES[ROOT / "docs/commands.md"], re.M)
    unknown = []
    for name, *words in map(shlex.split, lines):
        options = {"--help", *(flag for param in COMMANDS[name].params for flag in param.opts)}
        flags = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", " ".join(words))
        unknown += [f"{name} {flag}" for flag in flags if flag not in options]
    assert len(lines) > 40 and unknown == []


def test_each_command_is_described():
    assert [name for name in COMMANDS if f"`{name}" not in PAGES[ROOT / "docs/commands.md"]] == []


def test_each_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", PAGES.get(page, ""), re.M)
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    links = [
        (page, (page.parent / (path or page.name)).resolve(), anchor)
        for page, text in PAGES.items()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)
    ]
    broken = [link for link in links if not link[1].exists() or link[2] not in anchors(link[1])]
    assert len(links) > 50 and broken == []
