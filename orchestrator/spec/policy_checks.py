"""The slips in a user's policy that the server would otherwise report only once it is deployed."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from orchestrator.model.provisioning import as_list
from orchestrator.spec.mistakes import Invalid, quoted, unknown
from orchestrator.spec.policy_words import ACTIONS, CALLS, CONDITION_KEYS, OPERATORS

_POLICY_KEYS = ("Version", "Id", "Statement")
_STATEMENT_KEYS = ("Sid", "Effect", "Action", "Resource", "NotResource", "Condition")
_ARN = "arn:aws:s3:::"


def check_policy(policy: dict[str, Any], statements: list[dict[str, Any]], name: str) -> None:
    _check_keys(policy, _POLICY_KEYS, name)
    if policy.get("Version") not in (None, "2012-10-17"):
        raise Invalid(f"{name} has an unknown `Version`", 'write "Version": "2012-10-17"')
    for number, statement in enumerate(statements, 1):
        if statement.get("Effect") not in ("Allow", "Deny"):
            fix = 'write "Effect": "Allow" or "Effect": "Deny"'
            raise Invalid(f"statement {number} of {name} has no valid `Effect`", fix)
        if "NotAction" in statement:
            problem = f"statement {number} of {name} has `NotAction`, which MinIO stores but cannot read back"
            raise Invalid(problem, "name the actions under `Action`")
        _check_keys(statement, _STATEMENT_KEYS, f"statement {number} of {name}")
    for number, statement in enumerate(statements, 1):
        lowered = {key.lower(): value for key, value in statement.items()}
        _check_statement(lowered, f"statement {number} of {name}")


def _check_keys(written: dict[str, Any], known: tuple[str, ...], name: str) -> None:
    """A server that skips a misspelt `Condition` grants more than was meant. Case is nothing to it."""
    for key in written:
        if key.capitalize() not in map(str.capitalize, known):
            raise unknown(f"{name} has the unknown key {quoted(key)}", key, known)


def _check_statement(statement: dict[str, Any], name: str) -> None:
    actions = _texts(statement, "Action", name)
    if not actions:
        raise Invalid(f"{name} has no `Action`", 'add one, such as "Action": ["s3:GetObject"]')
    for action in actions:
        _check_action(action, name)
    services = sorted({action.partition(":")[0] for action in actions} - {"*"})
    if len(services) > 1:
        raise Invalid(f"{name} mixes {' and '.join(services)} actions", "give each kind its own statement")
    resources = [_texts(statement, key, name) for key in ("Resource", "NotResource")]
    if services in ([], ["s3"]) and sum(map(bool, resources)) != 1:
        fix = f'give one, such as "Resource": ["{_ARN}BUCKET", "{_ARN}BUCKET/*"]'
        raise Invalid(f"{name} needs either `Resource` or `NotResource`", fix)
    for resource in (*resources[0], *resources[1]):
        if not re.match(f"(?:{_ARN}|arn:minio:kms:::)[^/]", resource):
            meant = _ARN + (re.sub(r"(?i)^(arn:[^/]*:|s3:)?/*", "", resource.strip()) or "*")
            problem = f"{name} has the resource {quoted(resource)}, which is no ARN of S3"
            raise Invalid(problem, f"write {quoted(meant)}")
    _check_condition(statement.get("condition") or {}, name)


def _texts(statement: dict[str, Any], key: str, name: str) -> list[str]:
    texts = as_list(statement.get(key.lower()) or [])
    if not all(isinstance(text, str) for text in texts):
        raise Invalid(f"the `{key}` of {name} is not text", "write one string, or a list of strings")
    if key == "Action" and any("," in text for text in texts):
        problem = f"{name} has several actions in one string"
        raise Invalid(problem, "write a list, with each in its own quotes")
    return texts


def _check_action(action: str, name: str) -> None:
    pattern = action.replace("[", "[[]")  # only S3's actions take wildcards, and only * and ?
    if action in ACTIONS or any(fnmatchcase(known, pattern) for known in ACTIONS if known.startswith("s3:")):
        return
    problem, word = f"{name} has the unknown action {quoted(action)}", action.strip().lower()
    word = word if ":" in word else f"s3:{word}"
    if word.endswith("acl"):
        raise Invalid(problem, "remove it: MinIO has no actions for ACLs")
    for needed, calls in CALLS.items():
        if word in map(str.lower, calls):
            raise Invalid(problem, f"did you mean `{needed}`?")
    # The nearest to `s3:get*` would be `s3:*`, which grants far more.
    raise _misspelt(problem, word, [known for known in ACTIONS if "*" not in known or known == word])


def _check_condition(condition: Any, name: str) -> None:
    if not (isinstance(condition, dict) and all(isinstance(each, dict) for each in condition.values())):
        raise Invalid(f"the `Condition` of {name} is malformed", 'write {"OPERATOR": {"KEY": "VALUE"}}')
    for written, tests in condition.items():
        if (operator := re.sub("^For(AllValues|AnyValue):", "", written)) not in OPERATORS:
            raise _misspelt(f"{name} has the unknown operator {quoted(written)}", operator, OPERATORS)
        for key in (key.partition("/")[0] for key in tests):
            if key not in CONDITION_KEYS:
                raise _misspelt(f"{name} has the unknown condition key {quoted(key)}", key, CONDITION_KEYS)


def _misspelt(problem: str, word: str, known: Sequence[str]) -> Invalid:
    spelt = {each.lower(): each for each in known}
    close = get_close_matches(word[:100].lower(), spelt, n=1, cutoff=0.8)
    fix = f"did you mean `{spelt[close[0]]}`?" if close else "use one that MinIO has; case matters"
    return Invalid(problem, fix)
