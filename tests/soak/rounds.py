"""One round of the soak: an operation, faults while it runs, the reruns, and the checks after it."""

import collections
import json
import queue
import random
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from tests.soak.faults import (
    FAULTS,
    Scene,
    controller_interrupted,
    controller_killed,
    power_cut_on_every_host,
)
from tests.soak.fleet import TWINS, hosts_of, processes, standby
from tests.soak.operations import OPERATIONS, command, replace_host

HANG_SECONDS = 420
RERUNS = 3
PREAMBLE = re.compile(r"^warning:|Reading \d|connected with")


@dataclass
class Tally:
    faults: collections.Counter = field(default_factory=collections.Counter)
    operations: collections.Counter = field(default_factory=collections.Counter)
    endings: collections.Counter = field(default_factory=collections.Counter)
    commands_until_converged: collections.Counter = field(default_factory=collections.Counter)
    unproved: int = 0


def say(text):
    print(f"{time.strftime('%X')} {text}", flush=True)


class Round:
    def __init__(self, project, clients, tally, seed):
        self.project, self.clients, self.tally = project, clients, tally
        self.all_restarted = False
        self.chance = random.Random(seed)
        self.operation, self.tenant = self.chance.choice(
            [(operation, tenant) for operation, tenants in OPERATIONS.items() for tenant in tenants]
        )
        # One host a round, which is what every distributed tenant here tolerates.
        self.host = self.chance.choice(hosts_of(project, self.tenant))
        if self.operation is replace_host:
            self.host = standby(project, self.tenant)

    def __str__(self):
        return f"{self.operation.__name__} of {self.tenant}, faults on {self.host}"

    def play(self):
        before = processes(self.project)
        for step in self.operation(self.project, self.tenant, self.host, self.chance):
            self.project.save()
            self._see_through(step)
        self._settle()
        after = processes(self.project)
        bystanders = [key for key in before if key[0] != self.host and key[1] != self.tenant]
        restarted = [key for key in bystanders if before[key] != after.get(key)]
        assert self.all_restarted or not restarted, f"bystanders restarted: {restarted}"
        self.clients.check()
        self.tally.operations[self.operation.__name__] += 1

    def _see_through(self, step):
        code, steps = None, step.steps if self.tenant in TWINS else min(step.steps, 3)
        for _ in range(0 if step.calm else self.chance.choice([2, 3, 4])):
            lines = self.chance.randint(1, steps) if self.chance.random() < 0.92 else 0
            code, struck = self._disturb(step, lines)
            if code == 0 and (struck or not step.repeatable):
                break
            steps = steps if struck else 1
        if code != 0:  # a claim of success gets no rerun, so that the checks put it to the test
            self._converge(step)

    def _disturb(self, step, lines):
        """Strikes soon after that many lines of progress. Returns the exit code, and whether it struck."""
        (fault,) = self.chance.choices(list(FAULTS), list(FAULTS.values()))
        delay = self.chance.uniform(0, 1.2) ** 2
        lasts = self.chance.choice([2, 2, 4, 4, 6, 10, 10, HANG_SECONDS])
        # Whoever watches a command wait on a broken host tends to end it.
        ending = self.chance.choice([None, controller_killed, controller_interrupted])
        arguments, printed = _words(step), queue.SimpleQueue()
        with self.project.start(*arguments) as process, ThreadPoolExecutor() as pool:
            try:
                out, err = pool.submit(process.stdout.read), pool.submit(_relay, process.stderr, printed)
                seen = ["its start"]
                while len(seen) <= lines and (line := printed.get(timeout=HANG_SECONDS)):
                    if not PREAMBLE.search(line):
                        seen.append(line.strip())
                _wait(process, delay)
                if struck := process.poll() is None:
                    say(f"  after `{seen[-1][:80]}` in {' '.join(step.arguments)}:")
                    scene = Scene(self.project, self.clients, self.tenant, self.host, arguments, process)
                    with self._strike(fault, scene):
                        ended = _wait(process, lasts)
                        assert ended or lasts < HANG_SECONDS, "the command hangs while the fault lasts"
                        if ending and not ended:
                            with self._strike(ending, scene):
                                assert _wait(process, 30), "the command hangs after Ctrl-C"
                    say("  the fault is over")
                    assert _wait(process, HANG_SECONDS), "the command hangs after the fault"
                    self.tally.endings[process.returncode] += 1
            finally:
                process.kill()
                say(f"  $ s3fleet {' '.join(step.arguments)}  # exit {process.wait()}\n{err.result()}")
        assert "Traceback" not in err.result() and "this is a bug" not in err.result()
        if process.returncode in (1, 2):
            _check_explained(out.result())
        return process.returncode, struck

    def _strike(self, fault, scene):
        say(f"    {fault.__name__}")
        self.tally.faults[fault.__name__] += 1
        self.all_restarted |= fault is power_cut_on_every_host
        return fault(scene)

    def _run(self, step):
        result = self.project.run(*_words(step), code=None)
        if result.code and not (step.finished_when_it_says and step.finished_when_it_says in result.err):
            _check_explained(result.out)
            return result.json["errors"]
        return []

    def _converge(self, step):
        """Runs it again, as the manual says, and first a deploy if the refusal names one."""
        commands = 0
        for _ in range(RERUNS):
            commands += 1
            if not (errors := self._run(step)):
                self.tally.commands_until_converged[commands] += 1
                return
            say(f"  explained: {errors[0]}")
            if step.arguments != ("deploy",) and any("s3fleet deploy" in error["fix"] for error in errors):
                commands += 1
                self._run(command("deploy"))
            # A drain that went on unwatched says so. Whether it lost a write is for the clients to find.
            if any("--accept-unproved" in error["fix"] for error in errors):
                self.tally.unproved += 1
                step = replace(step, arguments=(*step.arguments, "--accept-unproved"))
        raise AssertionError(f"{RERUNS} reruns did not converge: {errors}")

    def _settle(self):
        """A fault on a host also strikes its other tenants, which one deploy must mend."""
        if self.project.run("plan", "--check", code=None).code:
            say("  a deploy follows")
            self._converge(command("deploy"))
            self.project.run("plan", "--check")
        deadline = time.monotonic() + 90  # MinIO looks for a lost drive every 15 s
        while self.project.run("status", code=None if time.monotonic() < deadline else 0).code:
            time.sleep(2)


def _words(step):
    outage = [] if step.arguments[0] in ("backup", "restore") else ["--allow-downtime", "--timeout", "40"]
    return [*step.arguments, *outage, "--yes", "--json", "-v"]


def _relay(stream, printed):
    lines = []
    for line in stream:
        lines.append(f"    {time.strftime('%M:%S')} {line}")
        printed.put(line)
    printed.put("")
    return "".join(lines)


def _wait(process, seconds):
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def _check_explained(output):
    errors = json.loads(output)["errors"]
    assert errors and all(all(error.values()) for error in errors), f"not explained: {errors}"
