import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.spec.editing import load_edited, with_tenant
from orchestrator.spec.load import load_spec

HEAD = "version: 1  # format\nname: prod\ninventory: hosts.ini\n"
ACME = "{topology: standalone, hosts: n1, drives: /data}"
BLOCK = {"topology": "standalone", "hosts": ["n1"], "paths": ["/mnt/a"]}
ADDED = "  old:\n    topology: standalone\n    hosts:\n      - n1\n    paths:\n      - /mnt/a\n"


def add(text, block=BLOCK):
    return with_tenant("fleet.yml", text.encode(), "old", block).decode()


def loaded(folder, text):
    (folder / "fleet.yml").write_text(text)
    return load_spec(folder / "fleet.yml")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tenants: {}\n", f"tenants:\n{ADDED}"),
        ("tenants: {}", f"tenants:\n{ADDED}"),
        ("tenants: {}  # none\n# end\n", f"tenants:  # none\n{ADDED}# end\n"),
        ("tenants:\n", f"tenants:\n{ADDED}"),
        ("tenants:", f"tenants:\n{ADDED}"),
        ("tenants: # soon\nports: 1-9\n", f"tenants: # soon\n{ADDED}ports: 1-9\n"),
        ("tenants: null\n", f"tenants:\n{ADDED}"),
        (f"tenants:\n  acme: {ACME}", f"tenants:\n  acme: {ACME}\n{ADDED}"),
        (
            f"tenants:\n  # é\n  acme: {ACME}  # ours\n    # more\n\n# ports\nports: 1-9\n",
            f"tenants:\n  # é\n  acme: {ACME}  # ours\n    # more\n{ADDED}\n# ports\nports: 1-9\n",
        ),
        (f"tenants:\n  acme: {ACME}\n...\n", f"tenants:\n  acme: {ACME}\n{ADDED}...\n"),
    ],
)
def test_only_the_block_is_added(before, after):
    assert add(HEAD + before) == HEAD + after


@pytest.mark.parametrize(
    "text",
    [
        f"{HEAD}tenants: {{acme: {ACME}}}\n",
        f"{HEAD}tenants:\n    acme:\n        topology: standalone\n"
        "        hosts: n1\n        drives: /data\n",
        f"{HEAD}x-some: &some {{acme: {ACME}}}\ntenants:\n  <<: *some\n",
        f"{HEAD}x-a: &twice 1\nx-b: &twice {{logs:, site:}}\ntenants:\n  acme: {ACME}\n",
        f"{HEAD}tenants: &all\n  acme: {ACME}\n",
        f'{{"version": 1, "name": "prod", "inventory": "i",\n"tenants": {{\n"acme": {ACME}\n}}}}',
    ],
)
def test_other_styles_keep_their_tenants(tmp_path, text):
    before, after = loaded(tmp_path, text), loaded(tmp_path, add(text))
    assert after.tenants["acme"] == before.tenants["acme"]
    assert after.tenants["old"].pools[0].directories == ("/mnt/a",)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_line_ends_and_encoding_are_kept(newline, mark, encoding):
    def saved(text):
        return mark + text.replace("\n", newline).encode(encoding)

    text = f"{HEAD}# für 🪣\ntenants:\n  acme: {ACME}\n"
    assert with_tenant("fleet.yml", saved(text), "old", BLOCK) == saved(text + ADDED)


def test_defaults_do_not_reach_the_new_tenant(tmp_path):
    defaults = (
        "x-base: &base {region: eu-west-1, console: true}\n"
        "defaults: {<<: *base, drives: /data, hosts: all, parity: 1, shared_drives: true, env: {A: b},\n"
        "  buckets: {logs: {expire_days: 1}}, users: {app: {read: logs}}, root: {access_key: abc},\n"
        "  tls: {names: a.example}, gateway: {hosts: edge}, limits: {cpu: 1},\n"
        "  binary: {conda: '2024.12.18'}}\n"
    )
    alone = loaded(tmp_path, add(f"{HEAD}tenants: {{}}\n")).tenants["old"]
    assert loaded(tmp_path, add(f"{HEAD}{defaults}tenants: {{}}\n")).tenants["old"] == alone


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sampled_from(["off", "010", "null", "~", "1e3"])
    | st.text(st.sampled_from("'\"\\#:{}[],&*!%- é🪣A1"), min_size=1),
    st.sampled_from(["{}", f"{{acme: {ACME}}}"]),
)
def test_any_value_reads_back_as_written(tmp_path_factory, value, tenants):
    text = add(f"{HEAD}tenants: {tenants}\n", {**BLOCK, "env": {"A": value}})
    assert loaded(tmp_path_factory.mktemp("spec"), text).tenants["old"].env["A"].text == value


def test_an_edit_that_would_change_something_else_is_refused():
    with pytest.raises(Refusal, match="without changing something else"):
        add(f"{HEAD}x-some: &some\n  acme: {ACME}\ntenants: *some\n")


def test_a_block_that_the_spec_would_refuse_is_reported_and_not_saved(tmp_path):
    spec = loaded(tmp_path, f"{HEAD}tenants: {{}}\n")
    with pytest.raises(Refusal, match="/srv is a system directory"):
        load_edited(spec, "n1", add(spec.path.read_text(), {**BLOCK, "paths": ["/srv"]}).encode())
    assert [path.name for path in tmp_path.iterdir()] == ["fleet.yml"]
