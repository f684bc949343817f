"""The process of the `s3fleet` command."""

import gc
import os
import signal
import sys

_INTERRUPTS = {signal.SIGINT, signal.SIGTERM}


def main() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _INTERRUPTS)  # within an import, one would end in a traceback
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled CI job cleans up like Ctrl-C
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # looking for them reads every installed package's metadata
    gc.set_threshold(100_000)  # start-up makes many objects and little garbage
    # paramiko imports it if it can, for what `ssh -G` does here.
    sys.modules["invoke"] = None  # type: ignore[assignment]
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    from orchestrator.cli.main import interrupted, run

    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _INTERRUPTS)
        code = run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        code = interrupted(sys.argv[1:])
    except BrokenPipeError:  # as after `| head`
        code = 1
    sys.stderr.flush()
    os._exit(code)  # all is closed by now, and tearing the interpreter down takes 0.2 s


if __name__ == "__main__":
    main()
