"""Variables that stored data depends on, such as a KMS key. Once servers have used one, it stays."""

from collections.abc import Collection, Iterable

from orchestrator.engines import engine_named
from orchestrator.model.errors import Problem
from orchestrator.model.generation import Generation
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Observation

RESTORE_KEY = "bring the KMS back, or restore the key that it served with and restart the tenant"


def data_variables(layout: Layout, generations: Iterable[Generation | None]) -> dict[str, str]:
    """With their values, which are masked if they are secret."""
    names = engine_named(layout.engine).data_variables if layout.pools else ()
    return {
        name: value
        for generation in filter(None, generations)
        for name in names
        if (value := generation.settings.get(name, "").strip("'"))
    }


def bound_variables(name: str, observation: Observation, serving: Collection[str] = ()) -> dict[str, str]:
    """A change that is not verified counts on nodes that serve with it: any other may be a typing error."""
    bound: dict[str, str] = {}
    for host, found in observation.members(name).items():
        bound = {**found.data_variables, **bound}
        if server := found.server:
            used = (server.verified, server.running if server.pid and host in serving else None)
            bound |= data_variables(found.layout, map(server.generation, used))
    return bound


def data_faults(
    name: str, layout: Layout, wanted: Iterable[Generation], observation: Observation, idle: Collection[str]
) -> list[Problem]:
    given = data_variables(layout, wanted)
    serving = observation.members(name).keys() - set(idle)
    return [
        Problem(
            name,
            f"its stored data depends on {variable}, which would be "
            + ("changed" if variable in given else "removed"),
            "keep it as it was deployed; for another, `s3fleet migrate` the objects to a new tenant",
            "unsafe",
        )
        for variable, value in bound_variables(name, observation, serving).items()
        # A list of servers may change as long as one stays, since they all hold the same.
        if set(value.split(",")).isdisjoint(given.get(variable, "").split(","))
    ]
