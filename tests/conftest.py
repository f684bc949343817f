"""What every test shares: a clean environment, the markers, and the labs."""

import os
import signal

import pytest

from tests.lab import kube as kubelab
from tests.lab.harness import Lab, why_unavailable


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the long scenarios")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    asked = {"full": config.getoption("--full"), "soak": "soak" in config.getoption("markexpr")}
    for marker in (marker for marker, wanted in asked.items() if not wanted):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
        items[:] = [item for item in items if not item.get_closest_marker(marker)]
    # The cluster and the hosts take the same lock, and the hosts keep it until the session ends.
    items.sort(key=lambda item: not item.get_closest_marker("kube"))
    # Lab tests run in order beside those with local servers. Whichever process is free takes the rest.
    for item in items:
        on_a_lab = item.get_closest_marker("lab") or item.get_closest_marker("kube")
        group = item.path.stem if item.path.parent.name in ("unit", "fuzz") else "here"
        item.add_marker(pytest.mark.xdist_group("labs" if on_a_lab else group))


def _require_lab(why_not=why_unavailable):
    if reason := why_not():
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail(f"CI must run the lab tests, but {reason}", pytrace=False)
        pytest.skip(reason)


def pytest_runtest_setup(item):
    # Before any fixture, so that a skipped test downloads nothing.
    if item.get_closest_marker("lab"):
        _require_lab()
    if item.get_closest_marker("kube"):
        _require_lab(kubelab.why_unavailable)


def _isolate(patch, config_home):
    for name in list(os.environ):
        if name.startswith(("S3FLEET_", "AWS_", "ANSIBLE_")):
            patch.delenv(name)
    patch.setenv("XDG_CONFIG_HOME", str(config_home))
    patch.setenv("KUBECONFIG", str(config_home / "no-kubeconfig"))  # never the user's own cluster
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    patch.setenv("MINIO_UPDATE", "off")


@pytest.fixture(scope="session", autouse=True)
def _clean_session_environment(tmp_path_factory):
    """Covers fixtures of a wider scope, which are set up before the one below."""
    with pytest.MonkeyPatch.context() as patch:
        _isolate(patch, tmp_path_factory.mktemp("config"))
        yield


@pytest.fixture(autouse=True)
def _clean_environment(monkeypatch, tmp_path_factory):
    _isolate(monkeypatch, tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def lab():
    _require_lab()
    with Lab().running() as running:
        yield running


@pytest.fixture(scope="module")
def kube(tmp_path_factory):
    with kubelab.KubeLab(tmp_path_factory.mktemp("kube")).running() as running:
        yield running


@pytest.fixture(scope="session")
def lab_programs():
    """Fetched before a test enters the lab's network, which has no way out."""
    from tests import binaries

    return binaries.minio(), binaries.minio(binaries.OLD_MINIO), binaries.mc(), binaries.caddy()


@pytest.fixture
def lab_project(lab, lab_programs, tmp_path):
    """An empty fleet, whose tenants are wiped from the hosts afterwards."""
    from tests.lab.project import LabProject

    with LabProject(lab, tmp_path / "project", "scratch", ports="9500-9599") as project:
        yield project


@pytest.fixture(autouse=True)
def _controller_network(request):
    """A lab test and its function-scoped fixtures reach the hosts and nothing else.

    Fixtures of a wider scope are set up earlier, and so can still download.
    """
    if request.node.get_closest_marker("lab"):
        with request.getfixturevalue("lab").inside():
            yield
    else:
        yield
