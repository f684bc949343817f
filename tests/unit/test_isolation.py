"""When a MinIO node takes it that its peers may be going on without it."""

from collections import Counter

import pytest

from playbooks.files.s3fleet_front.minio_isolation import could_write

THREE = {"sets": [[None] * 3], "data_drives": 2, "write_quorum": 2}
FOUR = {"sets": [[None] * 4], "data_drives": 2, "write_quorum": 3}
TWO_SETS = {"sets": [[None] * 4] * 2, "data_drives": 2, "write_quorum": 3}


@pytest.mark.parametrize(
    ("pools", "unreachable", "expected"),
    [
        ([THREE], {}, False),
        ([THREE], {(0, 0): 1}, False),
        ([THREE], {(0, 0): 2}, True),
        ([FOUR], {(0, 0): 2}, False),
        ([FOUR], {(0, 0): 3}, True),
        ([TWO_SETS], {(0, 0): 2, (0, 1): 2}, False),
        ([TWO_SETS], {(0, 1): 3}, True),
        ([THREE, THREE], {(1, 0): 3}, False),
        ([THREE, THREE], {(0, 0): 2, (1, 0): 3}, True),
        ([FOUR, FOUR], {(0, 0): 2, (1, 0): 3}, True),
    ],
)
def test_only_peers_that_could_write_by_themselves_count(pools, unreachable, expected):
    assert could_write(pools, Counter(unreachable)) == expected
