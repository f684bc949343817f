"""The slips in a user's policy that the server would otherwise report only once it is deployed."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from orchestrator.model.provisioning import as_list
from orchestrator.spec.mistakes import Invalid, quoted, unknown

_POLICY_KEYS = ("Version", "Id", "Statement")
_STATEMENT_KEYS = ("Sid", "Effect", "Action", "Resource", "NotResource", "Condition")
_ARN = "arn:aws:s3:::"
# The names that a policy may use, as of MinIO 2025-10-15.
_ACTIONS = """
    admin:* admin:AddUserToGroup admin:AttachUserOrGroupPolicy admin:BandwidthMonitor admin:CancelBatchJob
    admin:ClusterInfo admin:ConfigUpdate admin:ConsoleLog admin:CreatePolicy admin:CreateServiceAccount
    admin:CreateUser admin:DataUsageInfo admin:Decommission admin:DeletePolicy admin:DeleteUser
    admin:DescribeBatchJob admin:DisableGroup admin:DisableUser admin:DriveInfo admin:EnableGroup
    admin:EnableUser admin:ExportBucketMetadata admin:ExportIAM admin:ForceUnlock admin:GenerateBatchJob
    admin:GetBucketQuota admin:GetBucketTarget admin:GetGroup admin:GetPolicy admin:GetUser admin:Heal
    admin:ImportBucketMetadata admin:ImportIAM admin:InspectData admin:KMSCreateKey admin:KMSKeyStatus
    admin:LicenseInfo admin:ListBatchJobs admin:ListGroups admin:ListServiceAccounts
    admin:ListTemporaryAccounts admin:ListTier admin:ListUserPolicies admin:ListUsers admin:OBDInfo
    admin:PoolInfo admin:PoolList admin:Profiling admin:Prometheus admin:Rebalance
    admin:RemoveServiceAccount admin:RemoveUserFromGroup admin:ReplicationDiff admin:ServerInfo
    admin:ServerTrace admin:ServerUpdate admin:ServiceFreeze admin:ServiceRestart admin:ServiceStop
    admin:SetBucketQuota admin:SetBucketTarget admin:SetInfo admin:SetTier admin:SiteReplicationAdd
    admin:SiteReplicationDisable admin:SiteReplicationInfo admin:SiteReplicationOperation
    admin:SiteReplicationRemove admin:SiteReplicationResync admin:StartBatchJob admin:StorageInfo
    admin:TopLocksInfo admin:UpdatePolicyAssociation admin:UpdateServiceAccount kms:* kms:API
    kms:AssignPolicy kms:AuditLog kms:CreateKey kms:DeleteIdentity kms:DeleteKey kms:DeletePolicy
    kms:DescribeIdentity kms:DescribePolicy kms:DescribeSelfIdentity kms:ErrorLog kms:GetPolicy
    kms:ImportKey kms:KeyStatus kms:ListIdentities kms:ListKeys kms:ListPolicies kms:Metrics kms:SetPolicy
    kms:Status kms:Version s3:* s3:AbortMultipartUpload s3:BypassGovernanceRetention s3:CreateBucket
    s3:DeleteBucket s3:DeleteBucketCors s3:DeleteBucketPolicy s3:DeleteObject s3:DeleteObjectTagging
    s3:DeleteObjectVersion s3:DeleteObjectVersionTagging s3:ForceDeleteBucket s3:GetBucketCors
    s3:GetBucketLocation s3:GetBucketNotification s3:GetBucketObjectLockConfiguration s3:GetBucketPolicy
    s3:GetBucketPolicyStatus s3:GetBucketTagging s3:GetBucketVersioning s3:GetEncryptionConfiguration
    s3:GetLifecycleConfiguration s3:GetObject s3:GetObjectAttributes s3:GetObjectLegalHold
    s3:GetObjectRetention s3:GetObjectTagging s3:GetObjectVersion s3:GetObjectVersionAttributes
    s3:GetObjectVersionForReplication s3:GetObjectVersionTagging s3:GetReplicationConfiguration
    s3:HeadBucket s3:ListAllMyBuckets s3:ListBucket s3:ListBucketMultipartUploads s3:ListBucketVersions
    s3:ListMultipartUploadParts s3:ListenBucketNotification s3:ListenNotification s3:PutBucketCors
    s3:PutBucketNotification s3:PutBucketObjectLockConfiguration s3:PutBucketPolicy s3:PutBucketTagging
    s3:PutBucketVersioning s3:PutEncryptionConfiguration s3:PutLifecycleConfiguration s3:PutObject
    s3:PutObjectFanOut s3:PutObjectLegalHold s3:PutObjectRetention s3:PutObjectTagging
    s3:PutObjectVersionTagging s3:PutReplicationConfiguration s3:ReplicateDelete s3:ReplicateObject
    s3:ReplicateTags s3:ResetBucketReplicationState s3:RestoreObject sts:AssumeRoleWithWebIdentity
"""
_OPERATORS = """
    StringEquals StringNotEquals StringEqualsIgnoreCase StringNotEqualsIgnoreCase StringLike StringNotLike
    BinaryEquals IpAddress NotIpAddress Null Bool NumericEquals NumericNotEquals NumericLessThan
    NumericLessThanEquals NumericGreaterThan NumericGreaterThanIfExists NumericGreaterThanEquals DateEquals
    DateNotEquals DateLessThan DateLessThanEquals DateGreaterThan DateGreaterThanEquals
"""
_CONDITION_KEYS = """
    aws:CurrentTime aws:EpochTime aws:Referer aws:SecureTransport aws:SourceIp aws:UserAgent aws:groups
    aws:principaltype aws:userid aws:username jwt:address jwt:aud jwt:birthdate jwt:client_id jwt:email
    jwt:family_name jwt:gender jwt:given_name jwt:groups jwt:iss jwt:jti jwt:middle_name jwt:name
    jwt:nickname jwt:phone_number jwt:picture jwt:preferred_username jwt:profile jwt:scope jwt:sub jwt:upn
    jwt:website ldap:groups ldap:user ldap:username s3:ExistingObjectTag s3:LocationConstraint
    s3:RequestObjectTag s3:RequestObjectTagKeys s3:authType s3:delimiter s3:max-keys
    s3:object-lock-legal-hold s3:object-lock-mode s3:object-lock-remaining-retention-days
    s3:object-lock-retain-until-date s3:prefix s3:signatureAge s3:signatureversion s3:versionid
    s3:x-amz-content-sha256 s3:x-amz-copy-source s3:x-amz-metadata-directive s3:x-amz-server-side-encryption
    s3:x-amz-server-side-encryption-aws-kms-key-id s3:x-amz-server-side-encryption-customer-algorithm
    s3:x-amz-storage-class sts:DurationSeconds svc:DurationSeconds
"""
ACTIONS, OPERATORS, CONDITION_KEYS = (tuple(text.split()) for text in (_ACTIONS, _OPERATORS, _CONDITION_KEYS))

# S3's calls, which people take for actions, under the action that each needs.
CALLS = {
    "s3:ListBucket": ("s3:ListObjects", "s3:ListObjectsV2", "s3:ListObject"),
    "s3:ListAllMyBuckets": ("s3:ListBuckets",),
    "s3:ListBucketVersions": ("s3:ListObjectVersions",),
    "s3:ListBucketMultipartUploads": ("s3:ListMultipartUploads",),
    "s3:ListMultipartUploadParts": ("s3:ListParts",),
    "s3:GetObject": ("s3:HeadObject",),
    "s3:PutObject": (
        "s3:CopyObject",
        "s3:CreateMultipartUpload",
        "s3:UploadPart",
        "s3:CompleteMultipartUpload",
    ),
    "s3:DeleteObject": ("s3:DeleteObjects",),
}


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
