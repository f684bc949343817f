"""Fuzzers for the parsers. The usual run tries a few fixed inputs; for a search with fresh ones:

FUZZ_EXAMPLES=20000 pytest tests/fuzz
"""

import os
import re
import subprocess
from contextlib import suppress
from fractions import Fraction

from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.model.errors import Refusal
from orchestrator.spec import directories, document, values
from orchestrator.spec.mistakes import Invalid, Report
from orchestrator.state import vault
from orchestrator.templating import render
from playbooks.module_utils.s3fleet_host import envfile

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "0"))
fuzz = settings(max_examples=EXAMPLES or 40, derandomize=not EXAMPLES, database=None, deadline=None)


def made_of(*pieces, most=12):
    """Mostly the format's own pieces, since random characters are refused at the first check."""
    piece = st.sampled_from([*pieces, None]).flatmap(
        lambda p: st.just(p) if p else st.characters(codec="utf-8")
    )
    return st.lists(piece, max_size=most).map("".join)


END = st.sampled_from(["0", "1", "4", "09", "010", "12", "a", "c", "Z", "\u0663", "_", "9" * 30])
RANGES = st.builds("{{{}{}{}}}".format, END, st.sampled_from(["...", "..", " \u2026 ", "...."]), END)


@fuzz
@given(
    st.lists(RANGES | made_of("/", "d", ".", "..", "{", "}", "{}", " ", "1", most=3), max_size=5).map("".join)
)
def test_ranges(written):
    with suppress(Invalid):
        pattern = directories.normalise(values.line(f"/{written}"))
        found = directories.expand([pattern])
        assert len(set(found)) == directories.count([pattern]) <= directories.MAX_PER_POOL
        for path in found[:3] + found[-3:]:
            assert os.path.normpath(path) == path
            assert not re.search("[{}]", path)


@fuzz
@given(made_of(*"019.,-eE kKmMgGpPiIbB", "999999999", "\xa0", "\u212a", "\u0663", most=6))
def test_sizes_from_any_text(written):
    with suppress(Invalid):
        assert 0 < values.size(written) < 2**63
        assert re.match("[0-9]", written) and "," not in written


@fuzz
@given(
    st.integers(1, 8000), st.integers(0, 10**9 - 1), st.integers(1, 5), st.sampled_from(["", "i", "B", "iB"])
)
def test_sizes_are_exact(whole, fraction, power, suffix):
    written = f"{whole}.{fraction:09}"
    unit = (1024 if "i" in suffix else 1000) ** power
    assert values.size(f"{written} {'KMGTP'[power - 1]}{suffix}") == int(Fraction(written) * unit)


ENV_TEXT = made_of(*"'\"\\`$#=; \t\nA", "\nB=", "\\\n").filter(lambda text: "\0" not in text)


@fuzz
@given(ENV_TEXT, ENV_TEXT)
def test_environment_files_read_back_as_a_shell_reads_them(first, second):
    text = render("systemd/env.j2", env={"A": first, "B": second})
    assert envfile.parse(text) == {"A": first, "B": second}
    shown = subprocess.run(
        ["sh"], input=f'{text}printf "%s|%s" "$A" "$B"'.encode(), capture_output=True, check=True
    )
    assert shown.stdout.decode() == f"{first}|{second}"


@fuzz
@given(ENV_TEXT)
def test_any_edit_to_an_environment_file_can_be_named(edit):
    assert "KEPT" not in envfile.edited_names("KEPT='1'\n", f"KEPT='1'\n{edit}")


SEALED = vault.encrypt(b"marker " * 9, b"pass")
DAMAGE = st.binary(max_size=3) | st.sampled_from(
    [b"0", b"30", b"0a", b"\n", b"\0", b";", b"\xff\xfe", b"======="]
)


@fuzz
@given(st.lists(st.tuples(st.integers(0, len(SEALED)), st.integers(0, 70), DAMAGE), min_size=1, max_size=3))
def test_a_damaged_vault_gives_its_content_or_nothing(edits):
    damaged = SEALED
    for start, length, typed in edits:
        damaged = damaged[:start] + typed + damaged[start + length :]
    with suppress(vault.Damaged, vault.WrongPassphrase):
        assert vault.decrypt(damaged, b"pass") == b"marker " * 9


YAML_PIECES = [
    *"\n\t:-,[]{}&*!|>'\"#%~?\\a1 .",
    ": ",
    "\n  ",
    "- ",
    "b: ",
    "<<: ",
    "&a ",
    "*a",
    "---",
    "\ufeff",
]


@fuzz
@given(
    st.sampled_from(["%s", "k: %s", "k: [%s]", "k: {%s}", 'k: "%s"', "k: |\n  %s"]),
    made_of(*YAML_PIECES, most=6),
)
def test_any_text_is_read_or_refused_at_one_of_its_lines(frame, typed):
    text = f"x: &a 1\n{frame % typed}".replace("\r", "\n")
    try:
        document.parse(text, Report("fleet.yml"))
    except Refusal as refusal:
        assert 1 <= int(refusal.problems[0].where.split(":")[1]) <= text.count("\n") + 1


@fuzz
@given(made_of(*":,[]{} a", "::", most=6).filter(lambda text: text.isascii() and text.isprintable()))
@example("a:, [::1] b:}")
def test_colons_in_quotes_stay_as_written(typed):
    text = "k: '{}'".format(typed.replace("'", "''"))
    assert document.parse(text, Report("fleet.yml")).value == {"k": typed}
