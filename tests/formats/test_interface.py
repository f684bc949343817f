"""The interface only grows: commands, flags, exit codes, spec keys and JSON keys."""

import pytest

from orchestrator.spec.schema import json_schema
from tests.driver import Terminal
from tests.edge import resolving
from tests.formats.interface import breaks, command_line, frozen, replay, spec_keys
from tests.formats.stored import V1, V2, contents, local_project

RELEASES = pytest.mark.parametrize("release", [V1, V2], ids=lambda folder: folder.name)


@RELEASES
def test_every_command_and_flag_is_still_there(release):
    assert breaks(frozen("commands", release), command_line()) == []


@RELEASES
def test_every_spec_key_still_takes_what_it_did(release):
    assert breaks(frozen("spec", release), spec_keys(json_schema())) == []


@RELEASES
def test_commands_that_only_read_answer_as_they_did_and_write_nothing(release, tmp_path):
    with resolving("127.0.0.1"), local_project(tmp_path / "project", release) as project:
        before = contents(project.folder)
        replay(project, "reading")
        with Terminal(project, "destroy", "acme") as terminal:
            terminal.read_until("[y/N]")
            terminal.type("\x03")
            terminal.finish(code=130)
        assert contents(project.folder) == before


def make_a_change_to_undo(project):
    """The stored run had one. Here the last change is the upgrade, which stays."""
    spec = project.folder / "fleet.yml"
    spec.write_text(spec.read_text() + "    env: {RUST_BACKTRACE: full}\n")
    project.run("deploy", "--yes", "--allow-downtime")


@pytest.mark.full
def test_commands_that_change_tenants_answer_as_they_did(tmp_path):
    with local_project(tmp_path / "project") as project:
        replay(project, "deploying")
        assert "take away the front" in project.run("rollback", "globex", "--yes", code=2).err
        make_a_change_to_undo(project)
        with (project.root / "var/log/s3fleet/local.globex.log").open("a") as log:
            log.write("A healthy server may log nothing, and `logs` needs a line to show its keys.\n")
        replay(project, "operating")
