"""Gives each tenant its own S3 server, and proves that it works. Start with `s3fleet.open`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from s3fleet._exports import *  # noqa: F403
else:
    # pytest imports this package in every run, for its plugin, so nothing is loaded until it is used.
    def __getattr__(name: str) -> object:
        is_private = name.startswith(("_", "pytest")) and name != "__all__"
        if is_private or name not in ("__all__", *import_module("s3fleet._exports").__all__):
            raise AttributeError(f"module 's3fleet' has no attribute {name!r}")
        return getattr(import_module("s3fleet._exports"), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")
