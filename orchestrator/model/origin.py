"""What an adopted tenant keeps of the server that it was, and that no spec key can say."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    unit: str
    user: str
    group: str
    sha256: str  # of the binary that it ran
    pending: bool = True  # until the takeover is verified
    groups: tuple[str, ...] = ()  # supplementary
    umask: str = "0022"
    names: Mapping[str, str] = field(default_factory=dict)  # host -> what peers call it, if not its address
    listen: Mapping[str, str] = field(default_factory=dict)  # host -> the one address that it binds
    console_listen: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()  # folders besides its drives, such as event queues
    any_region: bool = False  # it had no region, so its clients may sign for any

    @property
    def account(self) -> str:
        return f"{self.user}:{self.group}"
