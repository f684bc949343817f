"""Why a source gives no usable executable."""


class Unusable(Exception):
    """A problem and its fix. `Binaries` adds which source it was, and refuses."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix
