"""The names that a policy may use, as of MinIO 2025-10-15."""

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
