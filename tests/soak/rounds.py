"""One round of the soak: an operation, faults while it runs, the reruns, and the checks after it."""

import contextlib
import json
import queue
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tests.soak.faults import Layer, Missed, Scene, controller_interrupted, controller_killed
from tests.soak.operations import SETTLE, command
from tests.soak.tally import Tally, say

HANG_SECONDS = 420
RERUNS = 3
PREAMBLE = re.compile(r"^warning:|Reading \d|connected with")


class Running:
    """A command, whose progress can be waited for. Leaving the `with` block ends it."""

    def __init__(self, fleet, step):
        self.title, self.last_line = " ".join(step.arguments), "its start"
        takes_none = step.arguments[0] in ("backup", "restore", "migrate")
        outage = [] if takes_none else ["--allow-downtime", "--timeout", "40"]
        self.arguments = [*step.arguments, *outage, "--yes", "--json", "-v"]
        self.process = fleet.start(*self.arguments)
        self._printed, self._pool = queue.SimpleQueue(), ThreadPoolExecutor(2)
        self._out, self._err = self._pool.submit(self.process.stdout.read), self._pool.submit(self._relay)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process, self._pool:
            self.process.kill()
            self.progress = self._err.result()
        say(f"  $ s3fleet {self.title}  # exit {self.process.returncode}\n{self.progress}")

    def _relay(self):
        lines = []
        for line in self.process.stderr:
            if not PREAMBLE.search(line):
                self.last_line = line.strip()
                self._printed.put(line)
            if "connected with" not in line:
                lines.append(f"    {time.strftime('%M:%S')} {line}")
        self._printed.put("")
        return "".join(lines)

    @property
    def is_finishing(self):
        return self.last_line.endswith(": done")

    def await_lines(self, count, seconds):
        """Or for fewer, if one takes longer than that or the command is about to end."""
        with contextlib.suppress(queue.Empty):
            all(self._printed.get(timeout=seconds) and not self.is_finishing for _ in range(count))

    def await_news(self, seconds):
        while not self._printed.empty():
            self._printed.get()
        if not self.ends_within(0):
            self.await_lines(1, seconds)

    def ends_within(self, seconds, unless=None):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline and not (unless and unless()):
            time.sleep(0.02)
        return self.process.poll() is not None

    def errors(self):
        """Afterwards. Each must say where, what, and what to do next."""
        assert "Traceback" not in self.progress and "this is a bug" not in self.progress, "it crashed"
        if self.process.returncode not in (1, 2):
            return []
        errors = json.loads(self._out.result())["errors"]
        assert errors and all(all(error.values()) for error in errors), f"not explained: {errors}"
        return errors


class Round:
    def __init__(self, fleet, faults, seed, operation, tenant):
        self.fleet, self.faults, self.operation, self.tenant = fleet, faults, operation, tenant
        self.chance, self.tally = random.Random(seed), Tally()
        self.victims = fleet.choose_victims(operation.__name__, tenant, self.chance)
        self._shaken = set(self.victims[:1])

    def __str__(self):
        return f"{self.operation.__name__} of {self.tenant}, faults on {' and '.join(self.victims)}"

    def play(self):
        self.tally.rounds[self.operation.__name__] += 1
        before = self.fleet.servers()
        for step in self.operation(self.fleet, self.tenant, self.victims[0], self.chance):
            self.fleet.save()
            self._settle() if step is SETTLE else self._see_through(step)
        if step is not SETTLE:
            self._settle()
        after = self.fleet.servers()
        bystanders = [key for key in before if key[0] not in self._shaken and key[1] != self.tenant]
        restarted = [key for key in bystanders if before[key] != after.get(key)]
        assert not restarted, f"bystanders restarted: {restarted}"

    def revive(self):
        """After a failure, so that its writes can be read back. Returns whether the fleet is well."""
        for remedy in (("start", self.tenant), ("heal", self.tenant), None):
            with contextlib.suppress(AssertionError):
                if self.fleet.run("status", code=None).code == 0 and self.fleet.pids(self.tenant):
                    return True
                if remedy:
                    self._run(command(*remedy))
        return False

    def _see_through(self, step):
        # Timing decides how many numbers a start draws, which must not change what the next one does.
        seed, code = self.chance.random(), None
        steps = step.steps if len(self.fleet.hosts_of(self.tenant)) > 1 else min(step.steps, 2)
        for start in range(0 if step.calm else self.chance.choice([4, 5, 7])):
            chance = random.Random(f"{seed}/{start}")
            lines = chance.randint(1, steps) if chance.random() < 0.92 else 0
            code, struck = self._disturb(step, lines, chance)
            if code == 0 and (struck or not step.repeatable):
                break
            steps = steps if struck else 1
        self.fleet.succeeded_under_faults = code == 0
        if code != 0:  # a claim of success gets no rerun, so that the checks put it to the test
            self._converge(step)

    def _disturb(self, step, lines, chance):
        """Strikes soon after that many lines of progress, and again if the command outlives that.

        Returns the exit code, and whether it struck.
        """
        before = self.tally.faults.total()
        with Running(self.fleet, step) as running:
            process, faults = running.process, self.faults | step.faults
            scene = Scene(self.fleet, self.tenant, self.victims, running.arguments, process, self._shaken)
            running.await_lines(min(lines, 1), seconds=20)
            if not running.ends_within(0):
                running.await_lines(lines - 1, seconds=4)  # a long step is a good one to strike
            for _ in range(chance.choice([1, 4, 8, 8])):
                delay = chance.uniform(0, 1.2) ** 2 * chance.choice([0.1, 1])  # some steps are very short
                if running.ends_within(0 if running.is_finishing else delay):
                    break
                say(f"  after `{running.last_line[:80]}` in {running.title}:")
                self._strike(running, scene, faults, chance)
                say("    over")
                running.await_news(seconds=2)
            assert running.ends_within(HANG_SECONDS), "the command hangs after the fault"
        running.errors()
        return process.returncode, self.tally.faults.total() > before

    def _strike(self, running, scene, faults, chance):
        def begin(fault):
            with contextlib.suppress(Missed):
                is_over = lasting.enter_context(fault(scene))
                say(f"    {fault.__name__}")
                self.tally.faults[fault.__name__] += 1
                return is_over
            return lambda: True

        def draw(layers):
            weights = {fault: weight for fault, (layer, weight) in faults.items() if layer in layers}
            return chance.choices(list(weights), list(weights.values()))[0]

        first, lasts = draw(set(Layer)), chance.choice([2, 2, 4, 4, 6, 10, 10, HANG_SECONDS])
        later = {layer for layer, _ in faults.values() if faults[first][0] < layer < Layer.CONTROLLER}
        second = draw(later) if later and chance.random() < 0.6 else None
        # Whoever watches a command wait on a broken host tends to end it.
        ending = chance.choice([None, controller_killed, controller_interrupted])
        with contextlib.ExitStack() as lasting:
            is_over = begin(first)
            if second and not running.ends_within(chance.uniform(0, 1.5)):
                is_over = begin(second)
            ended = running.ends_within(lasts, unless=is_over)
            assert ended or lasts < HANG_SECONDS or is_over, "the command hangs while the fault lasts"
            if ending and not ended and faults[first][0] is not Layer.CONTROLLER:
                begin(ending)
            if (ending and not ended) or faults[first][0] is Layer.CONTROLLER:
                assert running.ends_within(30), "the command hangs after Ctrl-C"

    def _run(self, step):
        with Running(self.fleet, step) as running:
            assert running.ends_within(HANG_SECONDS), "the command hangs"
        errors = running.errors()
        assert errors or running.process.returncode == 0, f"it exited with {running.process.returncode}"
        return [] if step.finished_when_it_says and step.finished_when_it_says in running.progress else errors

    def _converge(self, step):
        """Runs it again, as the manual says, and first a deploy if the refusal names one."""
        commands = 0
        for _ in range(RERUNS):
            commands += 1
            if not (errors := self._run(step)):
                self.tally.recoveries[commands] += not step.calm
                return
            advice = [error["fix"] for error in errors]
            if any("s3fleet status" in fix for fix in advice):
                advice += self._await_tenant()
            if step.arguments != ("deploy",) and any("s3fleet deploy" in fix for fix in advice):
                commands += 1
                self._run(command("deploy"))
            # A drain that went on unwatched says so. Whether it lost a write is for the clients to find.
            if any("--accept-unproved" in error["fix"] for error in errors):
                self.tally.figures["unproved"] += 1
                step = replace(step, arguments=(*step.arguments, "--accept-unproved"))
        raise AssertionError(f"{RERUNS} reruns did not converge: {errors}")

    def _await_tenant(self):
        """A host that has just booted is back only when MinIO next looks for its drives, within 15 s.

        Returns what `status` then advises.
        """
        deadline = time.monotonic() + 30
        while True:
            status = self.fleet.run("status", "-t", self.tenant, "--json", code=None)
            if not status.code or time.monotonic() > deadline:
                return [error["fix"] for error in status.json["errors"]]

    def _settle(self):
        """A fault on a host also strikes its other tenants, which one deploy must mend."""
        with ThreadPoolExecutor() as pool:
            drifted, unwell = pool.map(
                lambda words: self.fleet.run(*words, code=None).code, (["plan", "--check"], ["status"])
            )
        if drifted:
            say("  a deploy follows")
            self._converge(command("deploy"))
            self.fleet.run("plan", "--check")
        deadline = time.monotonic() + 90  # MinIO looks for a lost drive every 15 s
        while drifted or unwell:
            drifted, unwell = (
                0,
                self.fleet.run("status", code=None if time.monotonic() < deadline else 0).code,
            )
