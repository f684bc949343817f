"""A method for each command. Each imports its command when it is called, which keeps start-up quick."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, get_args

from orchestrator.model import ACCESS_SUFFIX, DEFAULT_FORKS, DEFAULT_TIMEOUT, results
from orchestrator.model.errors import Refusal
from orchestrator.model.events import Event, Question, Reporter
from orchestrator.model.maintenance import MaintenanceResult
from orchestrator.model.results import ChangeResult, Credentials, LogLine, Result, StatusResult
from s3fleet._execute import execute

if TYPE_CHECKING:
    from botocore.config import Config
    from mypy_boto3_s3 import S3Client

    from orchestrator.run import Run

Request = TypeVar("Request")
R = TypeVar("R", bound=Result[Any])
StrPath = str | os.PathLike[str]
Names = str | Iterable[str]
Example = Literal["standalone", "distributed", "cloud-scale", "local"]


def _require(holds: object, argument: str, problem: str, fix: str) -> None:
    if not holds:
        raise Refusal.at(argument, problem, fix, "usage")


def _names(given: Names) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(dict.fromkeys(given))


def _chosen(given: Names | None, argument: str = "tenants") -> tuple[str, ...]:
    """A list that came out empty by mistake must not mean all."""
    names = () if given is None else _names(given)
    _require(names or given is None, argument, "it is empty", "name at least one, or leave it out for all")
    return names


def _as_text(spec: Mapping[str, Any]) -> str:
    def plain(value: Any) -> object:
        return dict(value) if isinstance(value, Mapping) else os.fspath(value)

    try:
        return json.dumps(spec, default=plain, ensure_ascii=False, indent=1)
    except (TypeError, ValueError):
        fix = "use only mappings, lists, text, numbers, booleans and paths"
        raise Refusal.at("spec", "it holds a value that a file could not", fix, "spec") from None


def open(
    spec: StrPath | Mapping[str, Any] = "fleet.yml",
    *,
    folder: StrPath | None = None,
    inventory: StrPath | None = None,
    passphrase: str | None = None,
    forks: int = DEFAULT_FORKS,
    timeout: float = DEFAULT_TIMEOUT,
    wait: float = 0,
    on_event: Callable[[Event], object] | None = None,
    confirm: Callable[[Question], bool | None] | None = None,
) -> "Fleet":
    """The fleet of a spec, which is a path or data, or of a file from `share`. Reads nothing yet.

    `folder` goes with data: it keeps the lock file and the secrets, and relative paths start there.
    `wait` is for how many seconds each call may queue behind other runs that change the fleet.
    `on_event` is told of progress. `confirm` is asked before each change; without it, all goes as with --yes.
    """
    _require(forks >= 1, "forks", "it is below 1", "give the number of hosts to work on at once")
    _require(1 <= timeout <= 86_400, "timeout", "it is not from 1 to 86,400", "give it in seconds")
    _require(0 <= wait <= 86_400, "wait", "it is not from 0 to 86,400", "give it in seconds")
    if isinstance(spec, Mapping):
        fix = "name the existing folder that keeps the lock file and the secrets"
        _require(folder and os.path.isdir(folder), "folder", "a spec that is given as data needs one", fix)
        file, text = Path(folder or "", "fleet.yml"), _as_text(spec)
    else:
        _require(folder is None, "folder", "a spec's file has its own", "leave it out")
        file, text = Path(spec), None
    source = os.fspath(inventory or "")
    if source and source.lower() != "local":
        source = str(Path(source).expanduser().absolute())
    return Fleet(file, file.absolute(), text, source, passphrase, forks, timeout, wait, on_event, confirm)


@dataclass(eq=False, repr=False)
class Fleet:
    """Made by `s3fleet.open`. Every call reads the spec, the lock file and the hosts afresh.

    A call raises Refusal where the command would exit 2, and Failure where it would exit 1.
    `tenants` takes names or globs, and means all when it is left out.
    """

    _file: Path
    _absolute: Path  # for when the working folder has changed
    _text: str | None
    _inventory: str
    _passphrase: str | None
    _forks: int
    _timeout: float
    _wait: float
    _on_event: Callable[[Event], object] | None
    _confirm: Callable[[Question], bool | None] | None
    _cancelled: threading.Event = field(default_factory=threading.Event)
    _clients: list["S3Client"] = field(default_factory=list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections of its clients. The tenants go on running."""
        while self._clients:
            self._clients.pop().close()

    def cancel(self) -> None:
        """From any thread or callback: the running call, and every later one, raises Cancelled."""
        self._cancelled.set()

    def _run(
        self,
        command: "Callable[[Run, Request], R]",
        request: Request,
        strict: bool = True,
        reads: bool = False,
    ) -> R:
        """With `reads`, a file from `share` will do in place of the spec."""
        from orchestrator.phases.turns import in_turn
        from orchestrator.run import open_run
        from orchestrator.spec.load import load_spec

        reporter = Reporter(self._on_event, self._confirm, self._cancelled)

        def work() -> R:
            reporter.stop_if_cancelled()
            file = self._file if self._file.absolute() == self._absolute else self._absolute
            if file.suffix.lower() == ACCESS_SUFFIX:
                from orchestrator.phases.read_access import open_reading
                from orchestrator.state.access_file import read_access

                fix = "use it with `status` or `usage`; all else needs the spec"
                _require(reads, str(file), "it gives read-only access", fix)
                _require(not self._inventory, "inventory", f"{file} lists its own hosts", "leave it out")
                with open_reading(read_access(file), file, reporter, self._forks, self._timeout) as run:
                    return command(run, request)
            settings = reporter, self._forks, self._timeout, self._passphrase
            return in_turn(
                lambda run: command(run, request),
                lambda: load_spec(file, self._inventory, isolating=True, text=self._text),
                lambda spec, claimed: open_run(spec, *settings, claimed),
                reporter,
                self._wait,
            )

        return execute(work, reporter, strict)

    def validate(self, tenants: Names | None = None) -> results.ValidateResult:
        """Checks the spec and the inventory, connecting to nothing."""
        from orchestrator.commands.validate_and_render import validate
        from orchestrator.run import Selection

        return self._run(validate, Selection(_chosen(tenants)))

    def render(self, out: StrPath, tenants: Names | None = None) -> Result[results.TenantFiles]:
        """Writes each tenant's configs for review, secrets masked."""
        from orchestrator.commands.validate_and_render import Render, render

        return self._run(render, Render(_chosen(tenants), out=Path(out)))

    def image(
        self, out: StrPath, tag: str, tenants: Names | None = None, *, cpu: str | None = None
    ) -> results.ImageResult:
        """Builds an OCI image archive from the spec's binary."""
        from orchestrator.commands.image import BuildImage, image

        return self._run(image, BuildImage(_chosen(tenants), out=Path(out), tag=tag, cpu=cpu))

    def plan(self, tenants: Names | None = None) -> ChangeResult:
        """What a deploy would do. Writes nothing."""
        from orchestrator.commands.deploy import preview
        from orchestrator.run import Selection

        return self._run(preview, Selection(_chosen(tenants)))

    def lock(self, tenants: Names | None = None, *, upgrade: bool = False) -> results.LockResult:
        """Records ports, placement, digests and secrets. Changes no host."""
        from orchestrator.commands.deploy import Lock, lock

        return self._run(lock, Lock(_chosen(tenants), upgrade))

    def deploy(
        self,
        tenants: Names | None = None,
        *,
        allow_downtime: bool = False,
        allow_revert: bool = False,
        frozen: bool = False,
        batch: int | None = None,
    ) -> ChangeResult:
        """Makes the hosts match the spec, then proves that S3 works."""
        from orchestrator.commands.deploy import Deploy, deploy

        _require(
            batch is None or batch >= 1,
            "batch",
            "it is below 1",
            "give the number of tenants to change at once",
        )
        request = Deploy(
            _chosen(tenants), frozen, allow_downtime=allow_downtime, allow_revert=allow_revert, batch=batch
        )
        return self._run(deploy, request)

    def rotate(
        self,
        tenant: str,
        *,
        root: bool = False,
        access_key: bool = False,
        user: str | None = None,
        certs: bool = False,
        ca: bool = False,
        allow_downtime: bool = False,
    ) -> ChangeResult:
        """Replaces a tenant's secrets or certificates."""
        from orchestrator.commands.rotate import Rotate, rotate

        return self._run(
            rotate, Rotate(root, access_key, user, certs, ca, tenant=tenant, allow_downtime=allow_downtime)
        )

    def recover(
        self, tenant: str | None = None, *, accept_loss: bool = False
    ) -> Result[results.TenantRecovery]:
        """Rebuilds a lost vault file from the hosts, or every one that is missing. Changes no host."""
        from orchestrator.commands.recover import Recover, recover

        _require(tenant != "", "tenant", "it is empty", "name one, or leave it out for all")
        return self._run(recover, Recover(tenant, accept_loss))

    def destroy(
        self, tenant: str, *, pool: str | None = None, purge_data: bool = False, gone: Names = ()
    ) -> ChangeResult:
        """Removes a tenant's services. Its data stays unless it is purged."""
        from orchestrator.commands.destroy import Destroy, destroy

        return self._run(destroy, Destroy(tenant, pool, purge_data, _names(gone), allow_downtime=True))

    def stop(self, tenant: str) -> ChangeResult:
        """Stops a tenant until `start`, across deploys and reboots."""
        from orchestrator.commands.operate import Operate, stop

        return self._run(stop, Operate("stop", tenant, allow_downtime=True))

    def start(self, tenant: str, *, allow_downtime: bool = False) -> ChangeResult:
        """Starts a tenant as it was last deployed."""
        from orchestrator.commands.operate import Operate, start

        return self._run(start, Operate("start", tenant, allow_downtime=allow_downtime))

    def restart(self, tenant: str, *, allow_downtime: bool = False) -> ChangeResult:
        """Restarts a tenant, node by node where it can stay writable."""
        from orchestrator.commands.operate import Operate, restart

        return self._run(restart, Operate("restart", tenant, allow_downtime=allow_downtime))

    def rollback(self, tenant: str, *, allow_downtime: bool = False) -> ChangeResult:
        """Goes back to a tenant's previous server settings."""
        from orchestrator.commands.operate import Operate, rollback

        return self._run(rollback, Operate("rollback", tenant, allow_downtime=allow_downtime))

    def heal(self, tenant: str, *, allow_downtime: bool = False) -> ChangeResult:
        """Refills swapped drives or a reinstalled host, and checks every object."""
        from orchestrator.commands.repair import Heal, heal

        return self._run(heal, Heal(tenant, allow_downtime=allow_downtime))

    def replace_hosts(
        self, swaps: Mapping[str, str], tenants: Names | None = None, *, allow_downtime: bool = False
    ) -> ChangeResult:
        """Puts a new host in each old one's place, and heals it. `swaps` maps old to new."""
        from orchestrator.commands.repair import ReplaceHosts, replace_hosts

        return self._run(
            replace_hosts, ReplaceHosts(_chosen(tenants), swaps=swaps, allow_downtime=allow_downtime)
        )

    def drain(
        self, tenant: str, pool: str, *, accept_unproved: bool = False, abandon_uploads: bool = False
    ) -> ChangeResult:
        """Moves a pool's data to the others, so that it can leave the spec."""
        from orchestrator.commands.pools import Drain, drain

        return self._run(drain, Drain(tenant, pool, accept_unproved, abandon_uploads))

    def rebalance(self, tenant: str, *, accept_unproved: bool = False) -> ChangeResult:
        """Evens out how full a tenant's pools are."""
        from orchestrator.commands.pools import Rebalance, rebalance

        return self._run(rebalance, Rebalance(tenant, accept_unproved))

    def check_maintenance(self, host: str, tenants: Names | None = None) -> Result[results.Safety]:
        """Fails unless every tenant keeps serving without the host."""
        from orchestrator.commands.maintenance.steps import Maintenance, check

        return self._run(check, Maintenance(_chosen(tenants), host=host, step="check"))

    def begin_maintenance(
        self, host: str, tenants: Names | None = None, *, allow_downtime: bool = False
    ) -> ChangeResult:
        """Stops the host's servers until `end_maintenance`, across deploys and reboots."""
        from orchestrator.commands.maintenance.steps import Maintenance, begin

        return self._run(
            begin, Maintenance(_chosen(tenants), host=host, step="begin", allow_downtime=allow_downtime)
        )

    def end_maintenance(
        self, host: str, tenants: Names | None = None, *, allow_downtime: bool = False
    ) -> ChangeResult:
        """Starts them again, and heals what they missed."""
        from orchestrator.commands.maintenance.steps import Maintenance, end

        return self._run(
            end, Maintenance(_chosen(tenants), host=host, step="end", allow_downtime=allow_downtime)
        )

    def maintain(
        self, pattern: str, playbook: StrPath, tenants: Names | None = None, *, allow_downtime: bool = False
    ) -> MaintenanceResult:
        """Takes each matching host out in turn, runs the playbook on it, and brings it back."""
        from orchestrator.commands.maintenance.playbook import Maintain, maintain

        request = Maintain(
            _chosen(tenants), pattern=pattern, playbook=Path(playbook), allow_downtime=allow_downtime
        )
        return self._run(maintain, request)

    def adopt(self, tenant: str, *, hosts: str, unit: str) -> Result[results.TenantAdoption]:
        """Adds a running MinIO to the spec's file, for the next deploy to take over. Changes no host."""
        from orchestrator.commands.adopt.command import Adopt, adopt

        return self._run(adopt, Adopt(tenant, hosts, unit))

    def migrate(
        self,
        source: str,
        destination: str,
        *,
        buckets: Names | None = None,
        ca_bundle: StrPath | None = None,
        leave_behind: bool = False,
        overwrite: bool = False,
        quick: bool = False,
        environment: Mapping[str, str] = os.environ,
    ) -> Result[results.TenantMigration]:
        """Copies objects to a tenant, and reads them back. A URL's keys are the AWS_* of `environment`."""
        from orchestrator.commands.migrate.command import Migrate, migrate

        chosen, cas = _chosen(buckets, "buckets"), Path(ca_bundle) if ca_bundle else None
        return self._run(
            migrate, Migrate(source, destination, chosen, cas, leave_behind, overwrite, quick, environment)
        )

    def backup(self, tenant: str, *, repair: bool = False) -> Result[results.TenantBackups]:
        """Takes a backup now, after any that is running. `repair` compares every object with the store."""
        from orchestrator.commands.backup import Backup, backup

        return self._run(backup, Backup(tenant, repair))

    def backups(self, tenant: str) -> Result[results.TenantBackups]:
        """Those in its stores, oldest first. The tenant may have been purged."""
        from orchestrator.commands.backup import Backup, list_backups

        return self._run(list_backups, Backup(tenant))

    def verify_backup(
        self, tenant: str, *, at: str | datetime | None = None
    ) -> Result[results.TenantBackups]:
        """Reads the newest back, or the newest at or before a time. Fails if it is damaged."""
        from orchestrator.commands.backup import Backup, verify

        return self._run(verify, Backup(tenant, at=at))

    def backup_access(self, tenant: str) -> results.BackupAccess:
        """The settings with which rclone alone reads its backups. They are secret."""
        from orchestrator.commands.backup import Backup, access

        return self._run(access, Backup(tenant)).tenants[tenant]

    def restore(
        self,
        tenant: str,
        *,
        source: str | None = None,
        at: str | datetime | None = None,
        buckets: Names | None = None,
        prefix: str = "",
        overwrite: bool = False,
        leave_behind: bool = False,
    ) -> Result[results.TenantRestore]:
        """Fills a tenant from its own backups or those of `source`, and reads back what it wrote."""
        from orchestrator.commands.restore.choice import Restore
        from orchestrator.commands.restore.command import restore

        chosen = _chosen(buckets, "buckets")
        return self._run(restore, Restore(tenant, source, at, chosen, prefix, overwrite, leave_behind))

    def export(self, tenant: str, out: StrPath) -> Result[results.TenantExport]:
        """Writes the current objects as plain files, with a catalogue, into a new or empty folder."""
        from orchestrator.commands.export import Export, export

        return self._run(export, Export(tenant, Path(out)))

    def status(self, tenants: Names | None = None, *, usage: bool = False) -> StatusResult:
        """Each tenant's state, and with `usage` its last 30 days. One that is unwell raises nothing."""
        from orchestrator.commands.status import Status, status

        return self._run(status, Status(_chosen(tenants), usage), strict=False, reads=True)

    def usage(self, tenants: Names | None = None, *, month: str | None = None) -> results.UsageResult:
        """What to bill for a month, written YYYY-MM. By default, this one."""
        from orchestrator.commands.usage import GetUsage, usage

        return self._run(usage, GetUsage(_chosen(tenants), month), reads=True)

    def audit(
        self,
        tenant: str,
        *,
        bucket: str | None = None,
        key: str | None = None,
        since: str | datetime | None = None,
        limit: int = 10_000,
    ) -> Result[results.TenantAudit]:
        """The newest requests that the tenant had at the edge, oldest first."""
        from orchestrator.commands.audit import Audit, audit

        _require(
            1 <= limit <= 1_000_000, "limit", "it is not from 1 to 1,000,000", "give a number of requests"
        )
        return self._run(audit, Audit(tenant, bucket, key, since, limit))

    def watch_status(self, show: Callable[[StatusResult], object], tenants: Names | None = None) -> None:
        """Passes on the status every few seconds, until it is cancelled."""
        from orchestrator.commands.status import Watch, watch

        self._run(watch, Watch(_chosen(tenants), show=show), reads=True)

    def share(self, reader: str, out: StrPath) -> results.ShareResult:
        """Writes a file with which `status` and `usage` work, and nothing else. An earlier one ends."""
        from orchestrator.commands.share import Share, share

        return self._run(share, Share(reader, Path(out)))

    def unshare(self, reader: str) -> results.ShareResult:
        """Revokes that reader's file."""
        from orchestrator.commands.share import revoke

        return self._run(revoke, reader)

    def readers(self) -> results.ShareResult:
        """Who has such a file, as the hosts say."""
        from orchestrator.commands.share import list_readers

        return self._run(list_readers, None)

    def smoke(self, tenants: Names | None = None) -> Result[results.TenantSmoke]:
        """Tries S3 and the access rules on every node and gateway."""
        from orchestrator.commands.smoke import smoke
        from orchestrator.run import Selection

        return self._run(smoke, Selection(_chosen(tenants)))

    def history(self, tenants: Names | None = None) -> Result[results.TenantHistory]:
        """Who changed what, when, and the outcome."""
        from orchestrator.commands.logs import history
        from orchestrator.run import Selection

        return self._run(history, Selection(_chosen(tenants)))

    def logs(
        self, tenant: str, *, lines: int = 100, follow: Callable[[LogLine], object] | None = None
    ) -> Result[results.TenantLogs]:
        """The last lines from each host. `follow` takes those and all later ones, until it is cancelled."""
        from orchestrator.commands.logs import Logs, logs

        _require(
            1 <= lines <= 100_000, "lines", "it is not from 1 to 100,000", "give the number for each host"
        )
        return self._run(logs, Logs(tenant, lines, follow))

    def metrics_config(
        self, out: StrPath | None = None, tenants: Names | None = None
    ) -> results.MetricsResult:
        """Writes a Prometheus scrape config, tokens and alert rules."""
        from orchestrator.commands.metrics import MetricsConfig, metrics_config

        return self._run(metrics_config, MetricsConfig(_chosen(tenants), Path(out) if out else None))

    def credentials(self, tenant: str, *, user: str | None = None, direct: bool = False) -> Credentials:
        """A tenant's endpoint, and the keys of root or of a user. `direct` passes the edge by."""
        from orchestrator.commands.credentials import GetCredentials, credentials

        return self._run(credentials, GetCredentials(tenant, user, direct)).tenants[tenant]

    def client(
        self, tenant: str, *, user: str | None = None, direct: bool = False, config: "Config | None" = None
    ) -> "S3Client":
        """A boto3 client with those credentials. It owes nothing to AWS_* or ~/.aws, and uses no proxy."""
        from botocore.config import Config

        from orchestrator.model.keys import Keys
        from orchestrator.s3.boto import boto3_client

        found = self.credentials(tenant, user=user, direct=direct)
        checksums = found.checksums or "when_supported"
        usual = Config(request_checksum_calculation=checksums, response_checksum_validation=checksums)
        keys, config = Keys(found.access_key, found.secret_key), usual.merge(config or Config())
        self._clients.append(
            client := boto3_client(found.endpoint, keys, found.region, config, found.ca_bundle)
        )
        return client


def init(folder: StrPath = ".", *, topology: Example = "standalone") -> results.InitResult:
    """Writes a commented spec and inventory, and overwrites nothing."""
    from orchestrator.commands.init import Init, init

    known = get_args(Example)
    _require(topology in known, "topology", f"{topology!r} is not known", f"use one of {', '.join(known)}")
    return execute(lambda: init(Init(Path(folder), topology)), Reporter())


def schema(*, tenant_file: bool = False) -> dict[str, Any]:
    """The JSON Schema of the spec, or of one tenant's file."""
    from orchestrator.spec.schema import json_schema

    return json_schema(tenant_file)


def smoke_endpoint(
    url: str,
    *,
    ca_bundle: StrPath | None = None,
    environment: Mapping[str, str] = os.environ,
    on_event: Callable[[Event], object] | None = None,
) -> Result[results.TenantSmoke]:
    """Tries S3 on one URL, with the keys in the AWS_* of `environment`. Needs no spec."""
    from orchestrator.commands.smoke_endpoint import SmokeEndpoint, smoke_endpoint

    reporter, request = (
        Reporter(on_event),
        SmokeEndpoint(url, Path(ca_bundle) if ca_bundle else None, environment),
    )
    return execute(lambda: smoke_endpoint(reporter, request), reporter)
