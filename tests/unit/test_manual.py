"""The manual's examples are ones that the product takes, and its links lead somewhere."""

import ast
import contextlib
import re
import shlex
import textwrap
from typing import get_args

import pytest
import typer.main

from orchestrator.cli.main import app
from orchestrator.model.errors import Code
from orchestrator.spec.load import load_spec
from tests.driver import Project
from tests.following import Reader
from tests.manual import ROOT, blocks_of, section
from tests.unit.test_spec_load import DEFAULTS, FILES, HEAD

PAGES = {page: page.read_text() for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
COMMANDS = typer.main.get_command(app).commands
LANGUAGES = {"sh", "console", "text", "yaml", "yml", "ini", "toml", "python"}


def blocks(language):
    return [
        pytest.param(block.text, id=page.name)
        for page, text in PAGES.items()
        for block in blocks_of(text)
        if block.language == language
    ]


def followed(source):
    """The pages and headings in calls of `Reader.follow`, which runs every block under them."""
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    arguments = (map(ast.literal_eval, c.args) for c in calls if getattr(c.func, "attr", "") == "follow")
    return {(page, title) for page, *titles in arguments for title in titles}


def unaccounted(page, text, tested):
    """A block in any other language, such as `bash` or none, could be commands that nothing checks."""
    return [
        block.title
        for block in blocks_of(text)
        if block.language not in LANGUAGES or (block.must_run and (page, block.title) not in tested)
    ]


@pytest.fixture(scope="module")
def tested():
    sources = (path.read_text() for path in ROOT.glob("tests/e2e/test_*.py"))
    return set().union(*(followed(source) for source in sources if "tests.following" in source))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_shell_block_is_run_by_a_test_or_says_that_it_is_not(page, tested):
    assert unaccounted(str(page.relative_to(ROOT)), PAGES[page], tested) == []


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("# Run\n```sh\nls\n```", []),
        ("# New\n```sh\n# Not run by the tests: it needs a printer.\nlpr\n```", []),
        ("# New\n```sh\n# Not run by the tests: \nlpr\n```", ["New"]),
        ("# Run\n## New\n```sh\nls\n```", ["New"]),
        ("# New\n1. Type:\n   ```console\n   $ ls\n   ```", ["New"]),
        ("# Run\n```bash\nls\n```", ["Run"]),
        ("# Run\n\n    ls\n", ["Run"]),
    ],
)
def test_a_block_that_is_neither_is_found(text, found):
    source = 'reader.follow("a.md", "Run")\n# reader.follow("a.md", "New")\nreader.follow("b.md", "New")'
    assert unaccounted("a.md", text, followed(source)) == found


@pytest.mark.parametrize(
    ("session", "fault"),
    [
        ("$ echo Done in 10.5 s\nDone in 2.0 s\n$ export A=b\n$ echo $A\nb\n", None),
        ("$ echo 2 objects\n1 object\n", "out of date"),
        ("$ echo a; echo b\na\n", "out of date"),
        ("$ false; echo a\na\n", "exit 1"),
    ],
)
def test_a_session_must_succeed_and_print_what_the_page_shows(tmp_path, monkeypatch, session, fault):
    monkeypatch.delenv("REWRITE_MANUAL", raising=False)
    (tmp_path / "page.md").write_text(f"# Try\n```console\n{session}```\n")
    with pytest.raises(AssertionError, match=fault) if fault else contextlib.nullcontext():
        Reader(tmp_path, tmp_path / "home").follow(tmp_path / "page.md", "Try")


def whole_spec(example):
    """An example may be a spec, some of its top keys, a tenant, or some of a tenant's keys."""
    if re.match(r"(#.*\n)?version:", example):
        return example
    if example.startswith("tenants:"):
        return HEAD + example
    if example.startswith(("backup_stores:", "edge:")):
        return HEAD + DEFAULTS + example
    if example.startswith("defaults:"):
        return f"{HEAD}{example}tenants:\n  acme: {{topology: standalone, hosts: a, drives: /data}}\n"
    tenant = example if example.startswith("  ") else f"  acme:\n{textwrap.indent(example, '    ')}"
    return f"{HEAD}{DEFAULTS}tenants:\n{tenant}"


@pytest.mark.parametrize("example", blocks("yaml"))
def test_each_spec_example_loads(tmp_path, example):
    for name, content in {
        **FILES,
        "offsite.id": "id",
        "offsite.key": "key",
        "fleet.yml": whole_spec(example),
    }.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    assert load_spec(tmp_path / "fleet.yml").tenants


@pytest.mark.parametrize("example", blocks("ini"))
def test_each_inventory_example_is_read(tmp_path, example):
    (tmp_path / "hosts.ini").write_text(example)
    project = Project(tmp_path, inventory="hosts.ini")
    project.tenants["acme"] = {"topology": "standalone", "hosts": "all", "drives": "/data"}
    project.save()
    hosts = project.run("validate", "--json").json["hosts"]
    assert {host["user"] for host in hosts.values()} == {"deploy"}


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


def test_each_option_is_described():
    named = set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", "\n".join(PAGES.values())))
    flags = {flag for command in COMMANDS.values() for param in command.params for flag in param.opts}
    assert {flag for flag in flags if flag.startswith("-")} - named == set()


def test_each_error_code_is_described():
    table = section("docs/commands.md", "Error codes")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.M))
    assert sorted(re.findall("`(.*?)`", first_cells)) == sorted(get_args(Code))


def test_the_table_of_layouts_is_what_validate_says(tmp_path):
    table = section("docs/topologies.md", "What a layout survives")
    rows = [list(map(int, re.findall(r"\d+", row))) for row in re.findall(r"^\| \d.*", table, re.M)]
    (tmp_path / "hosts.ini").write_text("node[1:8]\n")
    project = Project(tmp_path, inventory="hosts.ini")
    for hosts, drives, *_ in rows:
        project.tenants[f"t{hosts}x{drives}"] = {
            "topology": "distributed" if hosts > 1 else "standalone",
            "hosts": [f"node{number + 1}" for number in range(hosts)],
            "drives": [f"/disk{number}" for number in range(drives)],
        }
    project.save()
    tenants = project.run("validate", "--json").json["tenants"]
    assert len(rows) > 5
    for hosts, drives, *printed in rows:
        found = tenants[f"t{hosts}x{drives}"]
        size, parity = (found["pools"]["main"][key] for key in ("set_size", "parity"))
        spare = found["tolerated_host_failures"]
        usable = round(100 * (size - parity) / size)
        assert printed == [hosts * drives // size, size, parity, usable, spare["writes"], spare["reads"]]


def test_the_readme_lists_every_page():
    listed = section("README.md", "Manual")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in listed] == []

    picture = (ROOT / "docs/demo.svg").read_text()
    assert "healthy" in picture and not re.search(r"url\((?!#)|href|@import", picture)


def test_each_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text() if page.suffix == ".md" else "", re.M)
        return {"", *(re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles)}

    links = [
        (page, (page.parent / (path or page.name)).resolve(), anchor)
        for page, text in (PAGES | {ROOT / "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text()}).items()
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text)
    ]
    broken = [link for link in links if not link[1].exists() or link[2] not in anchors(link[1])]
    assert len(links) > 50 and broken == []


def test_the_architecture_names_real_files_and_quotes_the_real_deploy():
    text = PAGES[ROOT / "docs/architecture.md"]
    tops = ("s3fleet", "orchestrator", "playbooks", "tests")
    there = [f"/{path.relative_to(ROOT)}" for top in tops for path in (ROOT / top).rglob("*")]
    named = re.findall(r"`([a-z0-9_/]+(?:\.py|/))`", text)
    assert len(named) > 20
    assert [name for name in named if not any(p.endswith(f"/{name.rstrip('/')}") for p in there)] == []
    quoted = re.search(r"```python\n(.*?)```", text, re.S)[1]
    assert textwrap.indent(quoted, "    ") in (ROOT / "orchestrator/commands/deploy.py").read_text()
