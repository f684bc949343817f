"""The executables that hosts lack."""

from orchestrator.engines import engine_named
from orchestrator.model.build import Build
from orchestrator.model.observation import Observation
from orchestrator.planning.goals import Goal
from orchestrator.services.front.launcher import EXECUTABLE as CADDY

Uploads = dict[str, dict[str, Build]]  # by host and executable


def missing_programs(goal: Goal, observation: Observation) -> Uploads:
    server, uploads = engine_named(goal.record.layout.engine).executable, Uploads()
    for (host, _), generation in goal.generations.items():
        for name, build in ((server, generation.build), (CADDY, generation.front)):
            if build and not build.image and build.sha256 not in observation.hosts[host].binaries:
                uploads.setdefault(host, {})[name] = build
    return uploads
