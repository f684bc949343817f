"""One exact executable."""

import re
from dataclasses import dataclass

ANY_CPU = "any"  # a script


@dataclass(frozen=True)
class Build:
    sha256: str  # of the executable
    cpu: str  # as `uname -m` prints it on Linux, or ANY_CPU
    product: str | None = None  # such as "minio" or "silo"; None when it does not say
    release: str | None = None  # such as "2025-01-20T14-49-07Z" or "2.2.0"
    package: str | None = None  # "VERSION=BUILD", for a build from conda-forge
    image: str | None = None  # on Kubernetes, instead of a digest
    archive: str | None = None  # the sha256 of the .tar.gz that it came in

    @property
    def label(self) -> str:
        if self.image:
            return self.image
        known = " ".join(filter(None, (self.product, self.release)))
        return f"{known or 'unknown release'} ({self.sha256[:12]})"


def release_order(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)]
