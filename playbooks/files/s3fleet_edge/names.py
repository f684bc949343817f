"""The certificates of the published names, which Caddy loads from the routes or gets by ACME."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from s3fleet_front import certificates
from s3fleet_front.proxy import CONFIG

Routes = Mapping[str, Mapping[str, Any]]


class Names:
    def __init__(self, storage: Path) -> None:
        self._storage = storage / "certificates"
        self._failures: dict[str, str] = {}  # by name
        self._directory = ""

    def add_to(self, tls: dict[str, Any], routes: Routes) -> None:
        """`tls` is that part of Caddy's config."""
        key = (CONFIG / "server.pem.key").read_text()
        issued = (route["certificate"] for route in routes.values() if route["certificate"])
        tls["certificates"]["load_pem"] = [{"certificate": pem, "key": key} for pem in issued]
        self._directory = ""
        if "automation" in tls:
            tls["certificates"]["automate"] = [name for route in routes.values() for name in route["acme"]]
            self._directory = tls["automation"]["policies"][0]["issuers"][0]["ca"]

    def note(self, entry: Mapping[str, Any]) -> None:
        """From Caddy's log."""
        name, error = entry.get("identifier", ""), entry.get("error", "")
        # An earlier Caddy also logs errors as it ends.
        if entry["msg"] == "could not get certificate from issuer" and "context canceled" not in error:
            self._failures[name] = error
        elif entry["msg"].endswith("successfully"):
            self._failures.pop(name, None)

    def forget_failures(self) -> bool:
        """Says whether there were any."""
        failures, self._failures = self._failures, {}
        return bool(failures)

    def _held(self, route: Mapping[str, Any]) -> dict[str, str | None]:
        """By name. None for one that ACME has yet to issue."""
        if not self._directory:
            supplied = CONFIG / "public.pem"
            return {
                route["public"]["name"]: supplied.read_text() if supplied.exists() else route["certificate"]
            }
        # Caddy names a folder after each directory that it has used.
        issuer = self._directory.partition("://")[2].rstrip("/").replace(":", "-").replace("/", "-").lower()
        files = {name: self._storage / issuer / name / f"{name}.crt" for name in route["acme"]}
        return {name: path.read_text() if path.exists() else None for name, path in files.items()}

    def report(self, routes: Routes, tenants: Iterable[str]) -> dict[str, Any]:
        def described(name: str, pem: str | None) -> dict[str, Any]:
            overdue, expires = certificates.validity(pem) if pem else (None, None)
            return {"name": name, "overdue": overdue, "expires": expires, "failure": self._failures.get(name)}

        return {
            tenant: [described(*pair) for pair in self._held(routes[tenant]).items()]
            for tenant in tenants
            if tenant in routes
        }

    def metrics(self, routes: Routes) -> str:
        held = {
            f'{{tenant="{tenant}",name="{name}"}}': pem
            for tenant, route in routes.items()
            for name, pem in self._held(route).items()
        }
        held['{tenant="_edge",name="its own name"}'] = (CONFIG / "server.pem").read_text()
        missing = (f"s3fleet_certificate_missing{labels} 1\n" for labels, pem in held.items() if not pem)
        return certificates.as_metrics({labels: pem for labels, pem in held.items() if pem}) + "".join(
            missing
        )
