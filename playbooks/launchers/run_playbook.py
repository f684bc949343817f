"""Runs ansible-playbook for as long as s3fleet keeps standard input open, which is a socket.

Its first line is {environment, variables, passphrase, encoding}. None reaches a disk or a command line.
The playbook's callback writes the results back to the same socket.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from pathlib import Path


def named_pipe(path: Path, text: str) -> Path:
    """Gives the text to its first reader, and is then gone."""
    os.mkfifo(path, 0o600)

    def write() -> None:
        with contextlib.suppress(OSError), path.open("wb") as pipe:
            path.unlink()
            pipe.write(os.fsencode(text))

    threading.Thread(target=write, daemon=True).start()
    return path


def program() -> list[str]:
    # The script is better: Ansible looks beside it for its password helper, and otherwise on PATH.
    script = shutil.which("ansible-playbook", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "ansible.cli.playbook"]


def stop_when_input_ends(playbook: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError):
        os.read(0, 1)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(playbook.pid, signal.SIGTERM)  # Ansible passes it on to its workers


def main() -> None:
    os.setsid()  # Ctrl-C leaves it to be stopped in good order
    opening = json.loads(sys.stdin.buffer.readline())
    results, temp = os.dup(0), Path(opening["environment"]["ANSIBLE_LOCAL_TEMP"])
    temp.mkdir(0o700)
    options = [f"--extra-vars=@{named_pipe(temp / 'variables', opening['variables'])}"]
    if opening["passphrase"]:
        options.append(f"--vault-password-file={named_pipe(temp / 'passphrase', opening['passphrase'])}")
    playbook = subprocess.Popen(
        [*program(), *options, *sys.argv[1:]],
        env=opening["environment"] | {"S3FLEET_RESULTS": str(results)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        pass_fds=[results],
        start_new_session=True,
    )
    threading.Thread(target=stop_when_input_ends, args=(playbook,), daemon=True).start()
    # ansible-runner reads this in the encoding of s3fleet's locale, and fails the run over a single byte.
    for stream, said in zip((sys.stdout, sys.stderr), playbook.communicate()):
        stream.buffer.write(said.decode(errors="replace").encode(opening["encoding"], "replace"))
    # Without pipelining a request lies there, and a playbook that was stopped does not tidy up.
    shutil.rmtree(temp, ignore_errors=True)
    sys.exit(playbook.returncode)


if __name__ == "__main__":
    main()
