"""`init`: a commented spec and inventory to start from."""

from dataclasses import dataclass
from pathlib import Path

from orchestrator.model.errors import Problem, refuse_if
from orchestrator.model.results import InitResult
from orchestrator.resources import EXAMPLES
from orchestrator.state.files import require_folder, write_atomically


@dataclass(frozen=True)
class Init:
    folder: Path
    topology: str


def init(request: Init) -> InitResult:
    folder, example = request.folder, request.topology
    sources = sorted(path for path in (EXAMPLES / example).iterdir() if path.suffix in (".yml", ".ini"))
    targets = [folder / source.name for source in sources]
    fix = "move it away, or choose another folder"
    refuse_if(Problem(str(path), "it exists already", fix, "conflict") for path in targets if path.exists())
    require_folder(folder)
    for source, target in zip(sources, targets, strict=True):
        write_atomically(target, source.read_bytes(), 0o644)
    return InitResult(files=list(map(str, targets)))
