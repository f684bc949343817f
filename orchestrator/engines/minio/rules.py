"""Settings that MinIO would die on, misread, or use to undo what s3fleet promises."""

import re

from orchestrator.model.errors import Problem
from orchestrator.model.spec import Tenant

_ROOT_KEYS = ("ROOT_USER", "ROOT_PASSWORD", "ACCESS_KEY", "SECRET_KEY")
MANAGED = {
    **{f"MINIO_{name}{suffix}": "use `root`" for name in _ROOT_KEYS for suffix in ("", "_FILE")},
    **dict.fromkeys(("MINIO_VOLUMES", "MINIO_ARGS", "MINIO_ENDPOINTS", "MINIO_CONFIG"), "use `drives`"),
    **dict.fromkeys(("MINIO_BROWSER", "MINIO_CONSOLE_ADDRESS"), "use `console`"),
    **dict.fromkeys(("MINIO_REGION", "MINIO_REGION_NAME", "MINIO_SITE_REGION"), "use `region`"),
    **dict.fromkeys(
        ("MINIO_ROOTDRIVE_THRESHOLD_SIZE", "MINIO_ROOTDISK_THRESHOLD_SIZE"), "use `shared_drives`"
    ),
    **dict.fromkeys(("MINIO_CI_CD", "CI"), "remove it: it turns off the server's drive checks"),
    **dict.fromkeys(("HOME", "RUNTIME_DIRECTORY", "MINIO_UPDATE"), "remove it"),
    "MINIO_ADDRESS": "use `port`",
    "MINIO_STORAGE_CLASS_STANDARD": "use `parity`",
    "MINIO_ERASURE_SET_DRIVE_COUNT": "remove it: set sizes follow from the drives",
    "MINIO_CONFIG_ENV_FILE": "put that file's variables under `env`",
    "MINIO_OPTS": "remove it: s3fleet writes the server's flags",
    "MINIO_API_ROOT_ACCESS": "remove it: probes and provisioning use the root keys",
}
# A KMS encrypts objects, users and settings; etcd holds the users. The name of the default key is not
# among these, since each object names its own.
DATA_VARIABLES = (
    *("MINIO_KMS_SECRET_KEY", "MINIO_KMS_SECRET_KEY_FILE", "MINIO_KMS_KES_ENDPOINT"),
    *("MINIO_KMS_SERVER", "MINIO_KMS_ENCLAVE", "MINIO_ETCD_ENDPOINTS", "MINIO_ETCD_PATH_PREFIX"),
)
SYNC_VARIABLE = "MINIO_FS_OSYNC"
KEY_VARIABLE, AUTO_ENCRYPTION = "MINIO_KMS_SECRET_KEY", "MINIO_KMS_AUTO_ENCRYPTION"
ON = ("on", "true", "1", "t", "enabled")
_NOT_COMPARED = ("MINIO_CERT_PASSWD", "MINIO_SERVER_DEBUG", "MINIO_DSYNC_TRACE")


def is_compared(name: str) -> bool:
    """Whether nodes must agree on a variable. Undocumented `_MINIO_` ones are assumed to."""
    return name.lstrip("_").startswith("MINIO_") and name not in _NOT_COMPARED


def own_kms(tenant: Tenant) -> list[Problem]:
    """A server has one KMS, and objects that an earlier one encrypted would be lost."""
    problem = "`encryption` would give the server a key in place of {}"
    fix = "to keep a KMS of your own, turn `encryption` on together with `size`, and the kernel does it"
    names = (name for name in tenant.env if name.startswith("MINIO_KMS_"))
    return [Problem(tenant.where("env", name), problem.format(name), fix, "unsafe") for name in names]


def check(tenant: Tenant) -> list[Problem]:
    managed = dict(MANAGED)
    if tenant.limits.memory:
        managed["GOMEMLIMIT"] = "remove it: it follows `limits.memory`"
    if tenant.limits.cpu:
        managed["GOMAXPROCS"] = "remove it: it follows `limits.cpu`"
    syncing = tenant.env.get(SYNC_VARIABLE)
    if syncing and syncing.text.lower() not in ON and tenant.durability == "strict":
        managed[SYNC_VARIABLE] = "remove it; `durability: relaxed` turns syncing off"
    problems = [
        Problem(tenant.where("env", name), f"s3fleet manages {name}", managed[name], "spec")
        for name in tenant.env
        if name in managed
    ]
    problems += own_kms(tenant) if tenant.encryption and not tenant.size else []
    access, secret = tenant.root.access_key, tenant.root.secret_key
    faults = []
    if access is not None and not re.fullmatch(r"[A-Za-z0-9._@+~-]{3,128}", access):
        faults.append("the access key must be 3 to 128 letters, digits or . _ @ + ~ -")
    if secret is not None and len(secret) < 8:
        faults.append("the secret key is shorter than 8 characters, so the server would exit")
    elif secret is not None and (not secret.isprintable() or secret != secret.strip()):
        faults.append("the secret key must be one line, with no spaces at its ends")
    if secret == "minioadmin":
        faults.append("the secret key is MinIO's default, which everyone knows")
    fix = "correct it, or remove `root` to have the keys generated"
    return problems + [Problem(tenant.where("root"), fault, fix, "spec") for fault in faults]
