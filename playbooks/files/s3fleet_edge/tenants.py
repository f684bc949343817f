"""The published tenants. Each has a folder of the files that Caddy reads for every request."""

from __future__ import annotations

import json
import math
import sys
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from s3fleet_front.gateway import Gateway
from s3fleet_front.proxy import put

# Watching takes two threads for each node, so beyond this many tenants only those in use are watched.
_ALWAYS_WATCHED = 50
_IN_USE_SECONDS = 600
_NO_NODES = {"nodes": {}, "slots": 0}


class _Tenant:
    def __init__(self, name: str) -> None:
        self._folder = Path("tenants", name)
        self._folder.mkdir(parents=True, exist_ok=True)
        self.gateway, self.last_used = Gateway(self._folder), -math.inf
        self.route: dict[str, Any] = {}
        self.last_route = self.route  # for the requests that end after it was withdrawn
        self._trusts: dict[str, str] = {}  # by digest: the CAs with which a Caddy may still serve it
        self._turn = threading.Lock()
        self._watched: object = None

    def follow(self, route: dict[str, Any], watching: bool) -> None:
        """An empty route shuts the tenant out of earlier Caddys too."""
        if route != self.route:
            put(self._folder / "access", route["public"]["access"] if route else "gone")
            self._trusts |= {route["trust_digest"]: route["trust"]} if route else {}
            put(self._folder / "trust", " ".join(self._trusts))
            self.route, self.last_route = route, route or self.route
        self.watch(watching)

    def settle(self) -> None:
        """After a reload: earlier Caddys that lack one of its CAs now have their clients reconnect."""
        if len(self._trusts) > 1:
            needed = self.route.get("trust", "").split("-----END")
            self._trusts = {
                key: pem
                for key, pem in self._trusts.items()
                if all(n.partition("-----BEGIN")[2] in pem for n in needed)
            }
            put(self._folder / "trust", " ".join(self._trusts))

    def watch(self, watching: bool) -> None:
        with self._turn:
            wanted = self.route.get("upstream", _NO_NODES), self.route.get("trust"), watching
            if wanted != self._watched:
                self.gateway.configure(*wanted)
                self._watched = wanted


class Tenants:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, _Tenant] = {}

    def _is_watched(self, tenant: _Tenant) -> bool:
        return len(self._known) <= _ALWAYS_WATCHED or time.monotonic() - tenant.last_used < _IN_USE_SECONDS

    def load(self) -> None:
        routes = {}
        for path in self._folder.glob("*.json"):
            try:
                route = json.loads(path.read_text())
                routes[path.stem] = {**route, "caddy": route["caddy"]}
            except (OSError, ValueError, KeyError, TypeError):
                print(f"s3fleet: {path} is damaged, so that tenant is not served", file=sys.stderr)
        self._known = {**self._known, **{name: _Tenant(name) for name in routes.keys() - self._known.keys()}}

        def follow(name: str) -> None:
            self._known[name].follow(routes.get(name, {}), self._is_watched(self._known[name]))

        with ThreadPoolExecutor(32) as pool:
            list(pool.map(follow, self._known))

    def settle(self) -> None:
        for tenant in self._known.values():
            tenant.settle()

    def routes(self) -> dict[str, dict[str, Any]]:
        return {name: tenant.route for name, tenant in sorted(self._known.items()) if tenant.route}

    def used(self, name: str) -> dict[str, Any]:
        """Returns its route."""
        self._known[name].last_used = time.monotonic()
        return self._known[name].last_route

    def look_after(self) -> None:
        while True:
            for tenant in self._known.values():
                tenant.watch(self._is_watched(tenant))
                tenant.gateway.publish()  # which ends a hold whose time is up
            time.sleep(1)

    def steer(self, order: dict[str, Any], in_flight: Callable[[], Mapping[str, int]]) -> dict[str, Any]:
        if not (tenant := self._known.get(order["tenant"])):
            return {}
        self.used(order["tenant"])
        tenant.watch(True)
        return tenant.gateway.steer(order, in_flight)
