"""Follows the manual as a reader would: types its commands on a terminal, and saves its files."""

import os
import re
import shlex
from pathlib import Path

import pexpect
from rich.text import Text

from scripts.draw_demo import left_on_screen
from tests.driver import PROGRAM
from tests.manual import ROOT, blocks_under

_ANSWERS = {
    r"\[y/N\] ": "y\n",
    r"Type (\S+) to confirm: ": lambda seen: seen["child"].match[1] + "\n",
}
_VARYING = {
    r"\[ *[\d.]+ s\]|\b[\d.]+ (s|min)\b": "DURATION",
    r"(?<=<secret )\w+|(?<=/s3fleet-)\w{16}|(?<= in s3fleet-)\w{16}": "RANDOM",
    r"\d{8}T\d{6}Z|\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?Z?": "TIME",
    r"[\d.]+ GiB": "SPACE",
    r" +": " ",  # columns are as wide as those values
}


def steady(output):
    """Without what differs from one run to the next."""
    for pattern, word in _VARYING.items():
        output = re.sub(pattern, word, output)
    return output


class Reader:
    """Keeps exported variables and the working directory from one command to the next, and always says yes.

    `home` is shown as /home/you. `prefix` is a command that runs the shell.
    """

    def __init__(self, folder, home, prefix=(), **env):
        self.folder, self.home, self._prefix = Path(folder), Path(home), list(map(str, prefix))
        self.home.mkdir(exist_ok=True)
        self._state = self.home / ".shell-state"
        self._state.write_text(f"cd {shlex.quote(str(folder))}\n")
        self._env = os.environ | {
            "PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}",
            "HOME": str(home),
            "TERM": "xterm",
            **env,
        }

    def run(self, commands):
        """Returns what stays on the screen. Every command must succeed."""
        state = shlex.quote(str(self._state))
        save = f'{{ export -p; printf "cd %q\\n" "$PWD"; }} >{state}'
        script = f". {state}; stty cols 120; export COLUMNS=120\n{commands}\n{save}"
        argv = [*self._prefix, "bash", "-eo", "pipefail", "-c", script]
        written, code = pexpect.run(
            shlex.join(argv), None, withexitstatus=True, events=_ANSWERS, env=self._env, encoding="utf-8"
        )
        screen = Text.from_ansi(left_on_screen(written.replace("\r\n", "\n"))).plain
        shown = "".join(f"{line.rstrip()}\n" for line in screen.splitlines())
        shown = shown.replace(str(self.home), "/home/you")
        print(f"$ {commands.strip()}\n{shown}")  # pytest shows this when a test fails
        assert code == 0, f"exit {code} from:\n{commands}\n{shown}"
        return shown

    def follow(self, page, *titles, changes=None, before=None):
        """Runs every block under these headings, and returns what they printed.

        Give the page and the titles as literals: tests/unit/test_manual.py reads them from the call.
        `changes` maps words of an `sh` block to what is typed in their place. `before` maps words to a
        function that is called before their block, for a step that the page gives in prose.
        """
        changes, before, printed = changes or {}, before or {}, []
        blocks = []
        for title in titles:
            found = blocks_under(page, title)
            assert any(block.must_run for block in found), f"{page} has nothing to run under {title!r}"
            blocks += found
        commands = "".join(block.text for block in blocks if block.must_run)
        assert [words for words in (*changes, *before) if words not in commands] == []

        for block in blocks:
            if name := re.match(r"# (\S+\.(?:yml|ini))\n", block.text):
                self.run(f"printf %s {shlex.quote(block.text)} >{name[1]}")
            elif block.must_run:
                for step in (step for words, step in before.items() if words in block.text):
                    step()
                text = block.text
                for old, new in changes.items():
                    text = text.replace(old, new)
                printed.append(self.run(text) if block.language == "sh" else self._replay(page, block.text))
        return "".join(printed)

    def _replay(self, page, session):
        commands = re.findall(r"^\$ (.*)", session, re.M)
        real = "".join(f"$ {command}\n{self.run(command)}" for command in commands)
        if os.environ.get("REWRITE_MANUAL") and steady(real) != steady(session):
            (ROOT / page).write_text((ROOT / page).read_text().replace(f"\n{session}```", f"\n{real}```", 1))
        else:
            assert steady(real) == steady(session), f"{page} is out of date; REWRITE_MANUAL=1 updates it"
        return real
