"""A failed change of a user's policy is taken back, unless it only took rights away."""

import pytest

from orchestrator.model.policies import only_narrows, user_policy
from orchestrator.model.spec import UserSpec

ALL = {"Effect": "Allow", "Action": "s3:*", "Resource": "arn:aws:s3:::a/*"}
GUARD = {**ALL, "Effect": "Deny", "Action": "s3:DeleteObject"}
NEARBY = {**ALL, "Condition": {"IpAddress": {"aws:SourceIp": "10.0.0.0/8"}}}


def own(*statements):
    return UserSpec(policy={"Statement": list(statements)})


@pytest.mark.parametrize(
    ("wider", "narrower"),
    [
        (UserSpec(read_write=("a",)), UserSpec(read=("a",))),
        (UserSpec(read_write=("a", "b")), UserSpec(read_write=("a",))),
        (own(ALL), own(ALL, GUARD)),
        (own(ALL, NEARBY), own(NEARBY)),
    ],
)
def test_narrowing_is_told_from_widening(wider, narrower):
    assert only_narrows(user_policy(wider), user_policy(narrower))
    assert not only_narrows(user_policy(narrower), user_policy(wider))
