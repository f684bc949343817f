import pytest

from orchestrator.model.layout import Layout, Pool
from orchestrator.model.plan import Plan, Record
from orchestrator.model.results import Change
from orchestrator.planning.batches import batches

# A letter for each tenant: new, free, rolling, a standalone's outage, a cluster's outage.
KINDS = {"n": "none", "f": "none", "r": "rolling", "o": "downtime", "C": "downtime"}


def plan(kind):
    hosts = ("n1", "n2", "n3") if kind in "rC" else ("n1",)
    layout = Layout("id", "minio", "standalone", (Pool("main", hosts, ("/d",), len(hosts)),), 0)
    return Plan(kind, Record(layout, 1, 1), (Change(None, "", KINDS[kind]),), live=kind != "n")


@pytest.mark.parametrize(
    ("kinds", "size", "expected"),
    [
        ("", None, ""),
        ("nnnnnnn", 2, "nnnnnnn"),
        ("rrrrrrrr", None, "r rrrrr rr"),
        ("rrrr", 2, "r rr r"),
        ("ooo", None, "o o o"),
        ("oooo", 2, "o oo o"),
        ("CCC", 5, "C C C"),
        ("ooCoo", 5, "o o C oo"),
        ("orfnrffnr", None, "nn f ff r rr o"),
    ],
)
def test_batches(kinds, size, expected):
    found = batches([plan(kind) for kind in kinds], size)
    assert " ".join("".join(each.name for each in batch) for batch in found) == expected
