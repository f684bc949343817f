"""Quantities as people read them."""


def format_size(count: float) -> str:
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if count < 1024:
            return f"{count:.1f}".removesuffix(".0") + f" {unit}"
        count /= 1024
    return f"{count:.1f}".removesuffix(".0") + " PiB"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def progress_bar(done: int, expected: int, width: int = 20) -> str:
    """`expected` is an estimate, so the bar stops short of full."""
    filled = min(width * done // max(expected, 1), width - 1)
    return f"[{'#' * filled}{'.' * (width - filled)}]"
