"""Runs the demo on a terminal of its own, and draws its output: .venv/bin/python scripts/draw_demo.py"""

import contextlib
import io
import os
import re
import secrets
import subprocess
import sys
import tempfile
import termios
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

PICTURE = Path(__file__).resolve().parents[1] / "docs/demo.svg"
PROGRAM = Path(sys.executable).with_name("s3fleet")
COLUMNS = 120
SHOWN = ("deploy --yes", "status")
ERASE_LINE, CURSOR_UP = "\x1b[2K", "\x1b[1A"


def on_a_terminal(command: str, folder: str) -> str:
    master, slave = os.openpty()
    termios.tcsetwinsize(slave, (60, COLUMNS))
    written = b""
    with subprocess.Popen([PROGRAM, *command.split()], cwd=folder, stdout=slave, stderr=slave) as process:
        os.close(slave)
        with contextlib.suppress(OSError):  # how a terminal says that the command has closed it
            while chunk := os.read(master, 65536):
                written += chunk
    os.close(master)
    if process.returncode:
        sys.exit(f"s3fleet {command} failed:\n{written.decode()}")
    return written.decode()


def left_on_screen(written: str) -> str:
    """Without the progress display, which erases itself."""
    lines = [""]
    for piece in re.split(r"(\n|\x1b\[2K|\x1b\[1A)", re.sub(r"\r|\x1b\[\?25[hl]", "", written)):
        if piece == "\n":
            lines.append("")
        elif piece == CURSOR_UP:
            lines.pop()
        else:
            lines[-1] = "" if piece == ERASE_LINE else lines[-1] + piece
    return "\n".join(lines).strip("\n")


def main() -> None:
    for name in ("COLUMNS", "NO_COLOR"):
        os.environ.pop(name, None)
    # With a passphrase given, the deploy stores none in the user's config folder, and prints no path.
    os.environ.update(TERM="xterm-256color", S3FLEET_PASSPHRASE=secrets.token_hex())
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    with tempfile.TemporaryDirectory() as folder:
        on_a_terminal("init --topology local", folder)
        try:
            for command in SHOWN:
                console.print(Text.assemble(("$ ", "green"), (f"s3fleet {command}", "bold")))
                console.print(Text.from_ansi(left_on_screen(on_a_terminal(command, folder))))
        finally:
            for vault in Path(folder).glob("fleet.secrets/*.vault"):
                on_a_terminal(f"destroy {vault.stem} --purge-data --yes", folder)
    # Rich's template would fetch a web font.
    template = re.sub(r"@font-face \{\{.*?\}\}|<!--.*?-->", "", CONSOLE_SVG_FORMAT, flags=re.S)
    picture = console.export_svg(title="s3fleet", theme=MONOKAI, code_format=template, unique_id="demo")
    PICTURE.write_text("".join(f"{line.strip()}\n" for line in picture.splitlines() if line.strip()))


if __name__ == "__main__":
    main()
