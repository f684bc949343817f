"""Installs s3fleet outside the checkout, as users do. No environment made here is put on PATH."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGED = (
    "pyproject.toml",
    "README.md",
    ".gitignore",
    "s3fleet",
    "orchestrator",
    "playbooks",
    "templates",
    "inventories",
)
_LOCATIONS = """
import orchestrator.resources as r
print(r.__file__, r.PLAYBOOKS, r.TEMPLATES, r.EXAMPLES, sep="\\n")
"""


def _run(*argv, cwd):
    done = subprocess.run(argv, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{argv}\n{done.stdout}{done.stderr}"
    return done.stdout


def copy_checkout(folder, names=PACKAGED):
    """The files as they are now, committed or not."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if (CHECKOUT / name).is_dir():
            ignore = shutil.ignore_patterns("__pycache__", ".s3fleet")
            shutil.copytree(CHECKOUT / name, folder / name, ignore=ignore)
        else:
            shutil.copy(CHECKOUT / name, folder)
    return folder


def commit_all(folder):
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "-c",
        "commit.gpgsign=false",
    ]
    for arguments in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Snapshot"]):
        _run(*git, *arguments, cwd=folder)
    return folder


def git_url(folder):
    return f"git+{commit_all(copy_checkout(folder)).as_uri()}"


def install(requirement, folder, borrow=True):
    """Returns the program. With `borrow`, it uses this environment's dependencies: no download."""
    venv.create(folder, with_pip=not borrow, symlinks=True)
    python, options = folder / "bin/python", []
    if borrow:
        # Python does not read the .pth files of a folder added this way, so the editable install stays out.
        site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        (site / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
        options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    _run(python, "-m", "pip", "install", "--disable-pip-version-check", *options, requirement, cwd=folder)
    for location in map(Path, _run(python, "-c", _LOCATIONS, cwd=folder).splitlines()):
        assert location.exists() and location.is_relative_to(folder.resolve()), f"not installed: {location}"
    return folder / "bin/s3fleet"


@pytest.fixture(scope="session")
def wheel_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    source = copy_checkout(folder / "source")
    # `build` makes the wheel from the source archive, so a file that either lacks is missed.
    _run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source, cwd=folder)
    shutil.rmtree(source)
    (wheel,) = folder.glob("*.whl")
    return install(wheel, folder / "venv")


@pytest.fixture(scope="session")
def git_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    program = install(git_url(folder / "source"), folder / "venv")
    shutil.rmtree(folder / "source")
    return program
