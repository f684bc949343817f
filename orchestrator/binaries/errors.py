"""Why a source gives no usable executable."""


class Unusable(Exception):
    """A problem and its fix. `Binaries` adds which source it was, and refuses.

    With `offer_file` it also says how to give a file instead, since only it knows the spec's key.
    """

    def __init__(self, problem: str, fix: str, offer_file: bool = False) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix
        self.offer_file = offer_file
