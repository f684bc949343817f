"""Puts in order the steps that take a tenant from what the hosts have to a goal."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.errors import refuse_if
from orchestrator.model.observation import Observation
from orchestrator.model.orders import Certificate, Manifest, Orders, Services
from orchestrator.model.paths import GATEWAY, SERVER
from orchestrator.model.plan import AwaitRefill, Gate, Heal, Plan, SetGatewayTraffic, Step, Verify, Write
from orchestrator.model.results import Change
from orchestrator.model.secrets import ServerTls
from orchestrator.planning.converge.changes import describe, diffs
from orchestrator.planning.converge.host_setup import PLANNERS, gather, missing_programs, plan_certificate
from orchestrator.planning.converge.units import Need, Unit, is_trusted, is_unsteerable, observed_units
from orchestrator.planning.converge.volumes import while_stopped
from orchestrator.planning.generations import Generations, Key, region_of
from orchestrator.planning.goals import Goal
from orchestrator.planning.stored_data import data_faults


def converge(goal: Goal, observation: Observation, idle: Collection[str] = ()) -> Plan:
    layout, wanted = goal.record.layout, goal.generations.values()
    refuse_if(data_faults(goal.name, layout, wanted, observation, idle))
    present = {key: wanted for key, wanted in goal.generations.items() if key[0] not in goal.absent}
    goal = replace(goal, generations=present, bridge=None if goal.absent else goal.bridge)
    draft = _Draft(goal, observation, idle)
    if goal.bridge and draft.can_bridge(goal.bridge):
        # Servers read their CAs only at start: trust both, swap the certificates, then drop the old CA.
        draft.stage(goal.bridge, None)
        draft.stage(goal.bridge, goal.tls)
        draft.stage(goal.generations, None)
    else:
        if unchanged := draft.rolling_first(goal.generations):
            draft.stage(unchanged, None)
        draft.stage(goal.generations, goal.tls)
    return draft.finish()


class _Draft:
    """Builds a plan stage by stage, keeping track of what the hosts will have after each."""

    def __init__(self, goal: Goal, observation: Observation, idle: Collection[str]) -> None:
        self.goal, self.layout, self.observation = goal, goal.record.layout, observation
        self.installed = observation.installed(goal.name)
        self.units = {key: Unit() for key in goal.generations} | observed_units(goal.name, observation, idle)
        self.units = {key: unit for key, unit in self.units.items() if key[0] not in goal.absent}
        newest = observation.newest(goal.name)
        had = newest.layout.nodes if newest else ()
        self.departing = [node for node in had if node not in self.layout.nodes]
        self.hosts = [host for host in self.layout.hosts if host not in goal.absent]
        for node, _ in goal.refill:
            # A server's sandbox has only the directories that were there when it started.
            why = "to take up its empty drives"
            self.units[node, SERVER] = replace(self.units[node, SERVER], stale=why, short=True)
        for node, why in goal.restart.items():
            self.units[node, SERVER] = replace(self.units[node, SERVER], stale=why)
        self.rework = {host: work for host in self.hosts if (work := while_stopped(goal, observation, host))}
        for node in self.rework:
            self.units[node, SERVER] = replace(self.units[node, SERVER], stale="to work on its volumes")
        self.live = any(unit.serving for (_, role), unit in self.units.items() if role == SERVER)
        self.edges = tuple(observation.routes(goal.name))
        self.steered = bool(self.layout.gateways or self.edges)
        self.pending = observation.pending(goal.name)
        self.returning = bool(observation.in_maintenance(goal.name).intersection(self.hosts))
        # Nodes or drives that were away while others served have missed writes.
        self.replicated = self.layout.drive_count > 1 and self.layout.deployment_id is not None
        missed_writes = (self.pending or self.returning) and self.replicated
        self.unhealed = missed_writes or bool(goal.refill) or goal.heal
        self.steps: list[Step] = []
        self.diffs: dict[str, None] = {}
        self.opening, self.changes = gather(PLANNERS, goal, observation)
        self._await_earlier_refill()

    def _await_earlier_refill(self) -> None:
        if not (self.goal.heal and self.departing):
            return
        units = {host: unit for (host, role), unit in self.units.items() if role == SERVER}
        # A live host may hold shards that the rest lack, so then even nodes that are starting are awaited.
        at_stake = any(units[node].alive for node in self.departing if node in units)
        staying = (node for node in self.layout.nodes if units[node].alive and not units[node].short)
        if sources := tuple(node for node in staying if at_stake or units[node].serving):
            self.steps.append(AwaitRefill(sources, mend=at_stake and self.pending))
            for node in sources:  # by then it has clients
                self.units[node, SERVER] = replace(units[node], serving=True)

    def _needing(self, wanted: Generations, role: str, need: Need) -> list[Key]:
        return [key for key in wanted if key[1] == role and self.units[key].need(wanted[key]) is need]

    def _can_roll(self, wanted: Generations, keys: list[Key]) -> bool:
        """Whether each restarted node would be accepted by the others, which keep write quorum meanwhile."""
        units = [(self.units[key], wanted[key]) for key in keys]
        return (
            engine_named(self.layout.engine).tolerance(self.layout).writes >= 1
            # One node with unknown settings or missing drives can go first, while the rest are sound.
            and sum(unit.foreign or unit.short for unit, _ in units) <= 1
            and all(unit.configured and unit.configured.lockstep == to.lockstep for unit, to in units)
        )

    def can_bridge(self, bridge: Generations) -> bool:
        restarts = self._needing(bridge, SERVER, Need.RESTART)
        manifests = map(self.installed.get, self.layout.hosts)
        certified = all(found and found.certificate for found in manifests)
        return self.live and certified and (not restarts or self._can_roll(bridge, restarts))

    def rolling_first(self, wanted: Generations) -> Generations | None:
        """What runs now, if volumes can be copied node by node with it, before the goal's outage."""
        running = {
            key: unit.configured for key, unit in self.units.items() if unit.serving and unit.configured
        }
        if not self.rework or running.keys() != wanted.keys() or wanted.keys() != self.units.keys():
            return None
        # The probes between the nodes are aimed at the goal.
        alike = all(running[key].anchors == wanted[key].anchors for key in wanted)
        alike &= region_of(running.values()) == region_of(wanted.values())
        keys = [(node, SERVER) for node in self.rework]
        return (
            running if alike and self._can_roll(running, keys) and not self._can_roll(wanted, keys) else None
        )

    def stage(self, wanted: Generations, tls: ServerTls | None) -> None:
        restarts = self._needing(wanted, SERVER, Need.RESTART)
        starts = self._needing(wanted, SERVER, Need.START)
        swapped, distrusted = Orders(), False
        if tls:
            swapped, renewals = gather([plan_certificate], self.goal, self.observation)
            self.changes += renewals
            distrusted = bool(swapped) and not is_trusted(tls, self.units)
        together = bool(restarts) and (distrusted or not self._can_roll(wanted, restarts))
        self.changes += describe(self.layout, self.units, wanted, "downtime" if together else "rolling")
        self.diffs |= dict.fromkeys(diffs(self.units, wanted))

        first, self.opening = self.opening, Orders()
        replaced = self._replace_unsteerable_gateways(first, wanted)
        for (host, role), generation in wanted.items():
            need = self.units[host, role].need(generation)
            if need is not Need.NOTHING and generation.contents is not None:
                first.add(host, Services(stage={role: generation}))
            if need is Need.REPAIR:
                first.add(host, Services(activate={role: generation.id}))
        # A certificate that the running nodes would reject goes in only as they stop.
        with_restart = Orders() if distrusted and together else first
        for host, order in swapped.items():
            started = {GATEWAY} if host in replaced and with_restart is first else set()  # with the new one
            roles = (r for r in order[Services].reload if self.units[host, r].alive and r not in started)
            with_restart.add(host, order[Certificate], Services(reload=tuple(roles)))
        if not together:
            self._switch(first, wanted, starts)
        self._switch(first, wanted, self._needing(wanted, GATEWAY, Need.START))
        self.unhealed |= self.replicated and bool(starts or restarts) and (together or bool(starts))

        last = with_restart if with_restart is not first else Orders()
        # A drained pool's servers stop as the rest restart: sooner, and requests would hang on them.
        serving = (node for node in self.departing if self.units.get((node, SERVER), Unit()).serving)
        leaving = tuple(serving) if restarts and not together else ()
        retirement = self._retire(last if together else Orders() if leaving else first, SERVER)
        if together:
            # While requests are held, so that the gateways release them to the nodes as those now are.
            self._reload_gateways(last, wanted)
            self._restart_together(first, self._switch(last, wanted, starts + restarts))
        else:
            starting = "starting" if all(self.units[key].active for key in starts) else "installing"
            self._write(starting if starts else "staging" if restarts else "updating", first)
            if leaving:
                self._hand_over(leaving, retirement)
            elif starts and restarts:
                self.steps.append(Verify())
            self._roll(wanted, restarts)
        gateways = self._switch(Orders(), wanted, self._needing(wanted, GATEWAY, Need.RESTART))
        if not together:
            self._reload_gateways(gateways, wanted)
        self._write("updating the gateway", gateways)
        for key, generation in wanted.items():
            verified = self.units[key].verified
            self.units[key] = Unit(generation.id, generation, verified, alive=True, serving=True)

    def _replace_unsteerable_gateways(self, first: Orders, wanted: Generations) -> set[str]:
        """Those of an earlier release go first, since a node is drained before it restarts."""
        restarts = self._needing(wanted, GATEWAY, Need.RESTART)
        keys = [key for key in restarts if is_unsteerable(self.units[key])]
        for key in keys:
            generation = wanted[key]
            first.add(key[0], Services(stage={GATEWAY: generation}))
            self.units[key] = Unit(generation.id, generation, self.units[key].verified, True, serving=True)
        self._switch(first, wanted, keys)
        return {host for host, _ in keys}

    def _reload_gateways(self, orders: Orders, wanted: Generations) -> None:
        for host, role in self._needing(wanted, GATEWAY, Need.RELOAD):
            orders.add(host, Services(activate={role: wanted[host, role].id}, reload=(role,)))

    def _hand_over(self, leaving: tuple[str, ...], retirement: Orders) -> None:
        """The rest may need them for a quorum, or for a copy, until they have settled without them."""
        self._steer(SetGatewayTraffic(drain=leaving))
        self.steps += [Verify(), Heal()]
        self.unhealed = False
        self._write(f"stopping {', '.join(leaving)}", retirement)

    def _switch(self, orders: Orders, wanted: Generations, keys: Iterable[Key]) -> Orders:
        for host, role in keys:
            orders.add(host, Services(activate={role: wanted[host, role].id}, restart=(role,)))
            if role == SERVER and host in self.rework:
                orders.add(host, self.rework.pop(host))
        return orders

    def _write(self, title: str, orders: Orders) -> None:
        if orders:
            self.steps.append(Write(title, dict(orders)))

    def _steer(self, step: SetGatewayTraffic) -> None:
        if self.edges or any(unit.alive for (_, role), unit in self.units.items() if role == GATEWAY):
            self.steps.append(step)

    def _restart_together(self, first: Orders, switch: Orders) -> None:
        if len(self.layout.hosts) == 1 and not self.steered:
            for host, order in first.items():  # a failed staging stops the order, so one trip is as safe
                switch.add(host, *order.parts.values())
        else:
            self._write("staging", first)
        self._steer(SetGatewayTraffic(hold=True))
        self._write("restarting" if len(self.layout.nodes) == 1 else "restarting all nodes together", switch)
        self.steps.append(Verify())
        self._steer(SetGatewayTraffic(held=True))

    def _roll(self, wanted: Generations, keys: list[Key]) -> None:
        for key in sorted(keys, key=lambda key: not (self.units[key].foreign or self.units[key].short)):
            if not self.units[key].short:
                self._mend()
            self.steps.append(Gate(key[0], whole=not self.units[key].short))
            self._steer(SetGatewayTraffic(drain=(key[0],)))
            self._write(f"restarting {key[0]}", self._switch(Orders(), wanted, [key]))
            self.steps.append(Verify())
            self.steps.append(Heal(after_restart=not self.unhealed and not self.units[key].short))
            self.unhealed = False
            self._steer(SetGatewayTraffic())

    def _mend(self) -> None:
        if self.unhealed:
            self.steps.append(Heal())
            self.unhealed = False

    def _retire(self, orders: Orders, role: str) -> Orders:
        """Removes services that the goal no longer has. Data stays."""
        for host, _ in [key for key in self.units if key[1] == role and key not in self.goal.generations]:
            leaves = host not in self.layout.hosts and not self.installed[host].directories
            orders.add(host, Services(remove=(role,)), Manifest(forget=leaves))
            in_use = self.units.pop((host, role)).alive and role == GATEWAY
            what = f"remove the {role}, which has left the spec"
            if role == SERVER and self.layout.platform.readable_drives:
                what += f"; {', '.join(self.installed[host].directories)} stays"
            self.changes.append(Change(host, what, "downtime" if in_use else "none", reversible=False))
        return orders

    def _is_recorded(self, host: str) -> bool:
        found = self.installed.get(host)
        if found is None:
            return True
        had, has = (
            (each.gateways, each.retired_pools, each.size, each.encryption)
            for each in (found.layout, self.layout)
        )
        return found.state == "active" and had == has

    def finish(self) -> Plan:
        away = tuple(sorted(self.goal.absent))
        if self.pending and self.steered:
            # The run that was cut short may have left them holding, which would stall the last probe.
            self.steps += [Verify(), SetGatewayTraffic(held=True, away=away)]
        elif self.returning and self.steered:
            # A --begin that was cut short leaves it drained.
            self.steps += [Verify(), SetGatewayTraffic(away=away)]
        gateways = self._retire(Orders(), GATEWAY)
        if gateways and self.layout.gateways:
            self.steps.append(Verify(final=True))  # the gateways that take over must work first
        self._write("removing what has left the spec", gateways)
        if self.goal.heal:
            self.changes.append(Change(None, "check every object, and restore its missing shards or copies"))
        if self.pending and not self.changes:
            self.changes.append(Change(None, "finish a change that was cut short or failed: verify it"))
        if not self.changes and not all(map(self._is_recorded, self.hosts)):
            self.changes.append(Change(None, "verify it, and bring its hosts' records up to date"))
        if self.changes:
            self.steps.append(Verify(final=True))
            self._mend()
        drift = [
            f"{path} on {host} overrides its unit; s3fleet leaves that file alone"
            for host, installed in self.installed.items()
            for service in installed.services.values()
            for path in service.overrides
        ]
        return Plan(
            name=self.goal.name,
            record=self.goal.record,
            changes=tuple(self.changes),
            steps=tuple(self.steps),
            uploads=missing_programs(self.goal, self.observation),
            diff="\n".join(filter(None, self.diffs)),
            drift=tuple(drift),
            edges=self.edges,
            unreached=frozenset(self.observation.missing(self.goal.absent)),
            live=self.live or self.layout.deployment_id is not None,
        )
