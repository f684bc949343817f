"""A run of the soak: which rounds it plays, on which fleets, and for how long."""

import contextlib
import fnmatch
import itertools
import random
import subprocess
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.soak.rounds import Round
from tests.soak.tally import Tally, say, tables
from tests.soak.traffic import Traffic

ROUNDS_ON_A_FLEET = 20  # more would fill the sized tenants


@dataclass(frozen=True)
class Platform:
    name: str
    operations: dict  # with the tenants that each may be done to
    fleets: list  # sets of tenants
    faults: dict


@dataclass(frozen=True)
class Card:
    number: int
    operation: Callable
    tenant: str
    fleet: frozenset

    def is_named(self, patterns):
        names = self.operation.__name__, f"{self.operation.__name__}:{self.tenant}"
        return any(fnmatch.filter(names, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Settings:
    seed: str
    faults: int
    minutes: float
    rounds: frozenset
    operations: tuple
    file: Path

    @classmethod
    def read(cls, environment):
        return cls(
            environment.get("SOAK_SEED", "1"),
            int(environment.get("SOAK_FAULTS", 10**9 if "SOAK_MINUTES" in environment else 150)),
            float(environment.get("SOAK_MINUTES", "inf")),
            frozenset(map(int, environment.get("SOAK_ROUNDS", "").split())),
            tuple(environment.get("SOAK_OPERATIONS", "").split()),
            Path(environment.get("SOAK_TALLY", "/var/tmp/s3fleet-lab/soak.jsonl")),
        )


def _deal(platform, seed):
    """Pass after pass, each with every operation on each of its tenants, and a fleet's rounds together."""
    chance, numbers = random.Random(seed), itertools.count(1)
    pairs = [(operation, tenant) for operation, tenants in platform.operations.items() for tenant in tenants]
    fleet_of = {tenant: frozenset(fleet) for fleet in platform.fleets for tenant in fleet}
    while True:
        fleets = chance.sample([*map(frozenset, platform.fleets), frozenset()], len(platform.fleets) + 1)
        shuffled = chance.sample(pairs, len(pairs))
        yield [
            Card(next(numbers), operation, tenant, fleet)
            for fleet in fleets
            for operation, tenant in shuffled
            if fleet_of.get(tenant, frozenset()) == fleet
        ]


def chosen_cards(platform, settings):
    """A round has the same number whichever others are chosen. A pattern that begins with ! leaves out."""
    every = next(_deal(platform, settings.seed))
    for pattern in settings.operations:
        if not any(card.is_named([pattern.removeprefix("!")]) for card in every):
            names = ", ".join(operation.__name__ for operation in platform.operations)
            raise ValueError(f"SOAK_OPERATIONS: {pattern} is none of those on {platform.name}: {names}")
    unwanted = [pattern[1:] for pattern in settings.operations if pattern.startswith("!")]
    wanted = [pattern for pattern in settings.operations if not pattern.startswith("!")] or ["*"]

    def is_chosen(card):
        return card.is_named(wanted) and not card.is_named(unwanted)

    if not any(map(is_chosen, every)):
        raise ValueError("SOAK_OPERATIONS leaves no operation")
    cards = itertools.chain.from_iterable(_deal(platform, settings.seed))
    if settings.rounds:
        cards = (
            card for card in itertools.islice(cards, max(settings.rounds)) if card.number in settings.rounds
        )
    return filter(is_chosen, cards)


class Run:
    def __init__(self, platform, settings):
        self._platform, self._settings, self._cards = platform, settings, chosen_cards(platform, settings)
        self._records = []
        describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        self._commit = subprocess.check_output(describe, cwd=Path(__file__).parent, text=True).strip()

    def play(self, new_fleet):
        """`new_fleet` takes a number and the tenants. Returns what has failed."""
        self._began = self._recorded = time.monotonic()
        numbers = itertools.count(1)
        for _, cards in itertools.groupby(self._cards, lambda card: card.fleet):
            while self._goes_on() and (hand := list(itertools.islice(cards, ROUNDS_ON_A_FLEET))):
                while hand and self._goes_on():  # a round that breaks the fleet leaves the rest to a new one
                    tenants = sorted({card.tenant for card in hand} & hand[0].fleet)
                    self._play_on(new_fleet(next(numbers), tenants), hand)
            if not self._goes_on():
                break
        print(f"\n{tables(self._records)}")
        assert self._faults(), "no fault struck"
        return [failure for record in self._records for failure in record["failed"]]

    def _faults(self):
        return sum(record["faults"].total() for record in self._records)

    def _goes_on(self):
        minutes = (time.monotonic() - self._began) / 60
        return self._faults() < self._settings.faults and minutes < self._settings.minutes

    def _play_on(self, fleet, hand):
        with fleet, Traffic(fleet) as fleet.traffic:
            fleet.deploy()
            fleet.traffic.add(*fleet.tenants)
            while hand and self._goes_on():
                card = hand.pop(0)
                seed = f"{self._settings.seed}/{card.number}"
                played = Round(fleet, self._platform.faults, seed, card.operation, card.tenant)
                say(f"round {seed}, after {self._faults()} faults: {played}")
                try:
                    played.play()
                except (Exception, pytest.fail.Exception) as error:
                    say(f"FAILED round {seed}\n{traceback.format_exc()}")
                    with contextlib.suppress(AssertionError):
                        print(fleet.evidence())
                    played.tally.figures.update(fleet.traffic.finish(healthy=played.revive()))
                    problem = " ".join(f"{type(error).__name__}: {error}".split())[:300]
                    self._record(played.tally, f"round {seed}, {played}", problem)
                    return
                except KeyboardInterrupt:
                    say("Reading back what was acknowledged. A second Ctrl-C skips that.")
                    played.tally.figures.update(fleet.traffic.finish(healthy=played.revive()))
                    self._record(played.tally, f"round {seed}, {played}, which was cut short")
                    raise
                played.tally.figures.update(fleet.traffic.check())
                self._record(played.tally, f"round {seed}, {played}")
            self._record(Tally(figures=fleet.traffic.finish(healthy=True)), "the last look at a fleet")

    def _record(self, tally, title, *problems):
        failed = [f"{title}: {'; '.join(found)}"] if (found := [*problems, *tally.findings]) else []
        seconds, self._recorded = time.monotonic() - self._recorded, time.monotonic()
        about = {"platform": self._platform.name, "seed": self._settings.seed, "commit": self._commit}
        about |= {"what": title, "seconds": round(seconds, 1), "failed": failed}
        self._records.append(tally.append_to(self._settings.file, **about))
        say(
            f"FAILED {failed[0]}"
            if failed
            else f"passed {title}: {tally.faults.total()} faults in {seconds:.0f} s"
        )
