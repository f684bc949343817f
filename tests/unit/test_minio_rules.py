import pytest

from orchestrator.engines import engine_named
from orchestrator.engines.minio import rules
from orchestrator.model.layout import Build
from orchestrator.model.spec import EnvValue, Limits, RootSpec, Tenant


def faults(**keys):
    return " ".join(map(str, rules.check(Tenant("a", "standalone", (), **keys))))


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("MINIO_ROOT_PASSWORD_FILE", "use `root`"),
        ("MINIO_SECRET_KEY", "use `root`"),
        ("MINIO_VOLUMES", "use `drives`"),
        ("MINIO_STORAGE_CLASS_STANDARD", "use `parity`"),
        ("MINIO_CONFIG_ENV_FILE", "under `env`"),
        ("MINIO_FS_OSYNC", "`durability: relaxed`"),
        ("CI", "drive checks"),
    ],
)
def test_managed_variables_are_refused(name, fix):
    assert fix in faults(env={name: EnvValue("x")})


def test_syncing_may_be_turned_on_by_hand_and_off_only_when_relaxed():
    assert faults(env={"MINIO_FS_OSYNC": EnvValue("On")}) == ""
    assert faults(env={"MINIO_FS_OSYNC": EnvValue("off")}, durability="relaxed") == ""


def test_go_variables_are_managed_only_beside_limits():
    env = dict.fromkeys(("GOMEMLIMIT", "GOMAXPROCS"), EnvValue("2"))
    assert faults(env=env) == ""
    assert faults(env=env, limits=Limits(1024**3, 1)).count("s3fleet manages") == 2


@pytest.mark.parametrize(
    ("access", "secret", "words"),
    [
        ("a=b", "long-enough", "access key must be"),
        ("admin", "1234567", "shorter than 8"),
        ("admin", "trailing-space ", "one line"),
        ("admin", "two\nlines-long", "one line"),
        ("admin", "minioadmin", "default"),
    ],
)
def test_root_keys_that_the_server_would_die_on(access, secret, words):
    found = faults(root=RootSpec(access, secret))
    assert words in found
    assert secret not in found


def test_which_variables_nodes_compare():
    names = ("MINIO_UNKNOWN", "_MINIO_HIDDEN", "MINIO_SERVER_DEBUG", "GOGC")
    assert [rules.is_compared(name) for name in names] == [True, True, False, False]


def test_only_releases_with_known_holes_get_a_warning():
    builds = (("minio", "2025-10-15"), ("silo", "2026-03-01"), ("silo", "2026-11-12T00-00-00Z"), (None, None))
    warned = [bool(engine_named("minio").advisory(Build("0", "x86_64", *each))) for each in builds]
    assert warned == [True, True, False, False]
