"""Becomes a server that has no front, and leaves the storage sampler beside it: with_sampler.py COMMAND..."""

import json
import os
import sys
import time

if __name__ == "__main__":
    server, folder = os.getpid(), os.path.dirname(os.path.abspath(__file__))
    if os.fork():
        os.execv(sys.argv[1], sys.argv[1:])
    sys.path.insert(0, folder)
    from s3fleet_front import sampler

    os.chdir(os.environ["RUNTIME_DIRECTORY"])
    with open(f"{folder}/sampler.json") as stream:
        settings = json.load(stream)
    sampler.start({**settings, "certificate": f"{folder}/certs/public.crt"})
    while os.getppid() == server:
        time.sleep(0.5)
