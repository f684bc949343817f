"""Talks to conda-forge for conda.py: a JSON request on standard input, a JSON answer on standard output.

It is a process of its own because py-rattler can crash the interpreter after a failed fetch.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

REQUEST_SECONDS = 600


async def answer(request: dict[str, str]) -> dict[str, Any]:
    from rattler import Client, Gateway, Subdir
    from rattler.networking.middleware import RetryMiddleware
    from rattler.package_streaming import download_and_extract

    client = Client([RetryMiddleware(2)], timeout=REQUEST_SECONDS)
    if "url" in request:
        await download_and_extract(
            client, request["url"], Path(request["into"]), bytes.fromhex(request["sha256"])
        )
        return {}
    gateway = Gateway(cache_dir=Path(request["cache"]), client=client)
    subdirs = [Subdir(request["subdir"])]
    found = await gateway.query([request["channel"]], subdirs, [request["package"]], recursive=False)
    records = sorted(
        (record for records in found for record in records),
        key=lambda record: (record.version, record.build_number, record.file_name),
    )
    return {
        "packages": [
            {"version": str(one.version), "build": str(one.build), "url": one.url, "sha256": one.sha256.hex()}
            for one in records
            if one.sha256
        ]
    }


if __name__ == "__main__":
    try:
        reply = asyncio.run(answer(json.load(sys.stdin)))
    except Exception as error:
        reply = {"error": str(error) or type(error).__name__}
    print(json.dumps(reply), flush=True)
    os._exit(0)  # the crash comes while the interpreter shuts down
