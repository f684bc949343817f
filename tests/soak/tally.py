"""What the soak counts. It is kept as a line of JSON for each round, so a run that is cut short still counts.

To sum such files into the tables of docs/reliability.md: python -m tests.soak.tally FILE...
"""

import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

FIGURES = {
    "acknowledged": "Acknowledged writes",
    "overwrites": "Overwrites among them",
    "lost": "Objects lost",
    "unread": "Objects that a broken fleet could not be asked for",
    "wrong_answers": "Wrong answers",
    "wrong_secrets_sent": "Requests with a wrong secret that were answered",
    "wrong_secrets_accepted": "Of those, accepted",
    "unproved": "Refusals to call a drain proved",
}
FINDINGS = ("lost", "unread", "wrong_answers", "wrong_secrets_accepted")


def say(text):
    print(f"{time.strftime('%X')} {text}", flush=True)


@dataclass
class Tally:
    """Of one round, or of the last look at a fleet."""

    faults: Counter = field(default_factory=Counter)
    rounds: Counter = field(default_factory=Counter)  # by operation
    recoveries: Counter = field(default_factory=Counter)  # by the commands that they took
    figures: Counter = field(default_factory=Counter)

    @property
    def findings(self):
        return [f"{self.figures[name]} {name}".replace("_", " ") for name in FINDINGS if self.figures[name]]

    def append_to(self, file, **about):
        counts = {"faults": self.faults, "rounds": self.rounds, "recoveries": self.recoveries}
        record = {**about, **counts, **{name: self.figures[name] for name in FIGURES}}
        with open(file, "a") as lines:
            lines.write(json.dumps(record) + "\n")
        return record


def _summed(records, key):
    return sum((Counter(record[key]) for record in records), Counter())


def _totals(records):
    def distinct(key):
        return ", ".join(dict.fromkeys(str(record[key]) for record in records))

    recoveries = sorted(_summed(records, "recoveries").items())
    return {
        "Seeds": distinct("seed"),
        "Commits": distinct("commit"),
        "Minutes": round(sum(record["seconds"] for record in records) / 60),
        "Faults": _summed(records, "faults").total(),
        "Rounds": _summed(records, "rounds").total(),
        "Failed rounds": sum(len(record["failed"]) for record in records),
        **{title: sum(record[name] for record in records) for name, title in FIGURES.items()},
        **{f"Recoveries that took {n} command{'s' * (int(n) > 1)}": count for n, count in recoveries},
    }


def _table(heading, columns):
    def cell(value):
        return f"{value:,}" if isinstance(value, int) else value

    titles = dict.fromkeys(title for column in columns.values() for title in column)
    rows = [[title, *(cell(column.get(title, 0)) for column in columns.values())] for title in titles]
    lines = [f"| {' | '.join(row)} |" for row in ([heading, *columns], *rows)]
    return "\n".join([lines[0], "|---" * (len(columns) + 1) + "|", *lines[1:]])


def tables(records):
    """Markdown, with a column for each platform."""
    platforms = defaultdict(list)
    for record in records:
        platforms[record["platform"]].append(record)

    def by_name(key):
        return {
            platform: {name.replace("_", " ").capitalize(): n for name, n in _summed(own, key).most_common()}
            for platform, own in platforms.items()
        }

    parts = [
        _table("Figure", {platform: _totals(own) for platform, own in platforms.items()}),
        _table("Fault", by_name("faults")),
        _table("Operation", by_name("rounds")),
        "\n".join(f"- {each['platform']}, {failure}" for each in records for failure in each["failed"]),
    ]
    return "\n\n".join(filter(None, parts))


def read(*files):
    return [json.loads(line) for file in files for line in Path(file).read_text().splitlines()]


if __name__ == "__main__":
    print(tables(read(*sys.argv[1:])) if sys.argv[1:] else __doc__)
