"""A scenario's groups, completed from its topic's history."""

import functools

from workbench.engine.clock import as_moment
from workbench.engine.scenario import Group, Scenario
from workbench.errors import WorkbenchError
from workbench.files.histories import bundled_history, smoothed_shares


def resolved_groups(scenario: Scenario) -> dict[str, Group]:
    given, topic = scenario.groups, scenario.topic
    if topic.history is None or (given and all(group.start for group in given.values())):
        named = [persona.group for persona in scenario.personas] or ["Democrat", "Independent", "Republican"]
        return given or dict.fromkeys(named, Group())
    surveyed = _surveyed(topic.history, scenario.wave)
    groups = {
        name: group.model_copy(update={"start": group.start or surveyed.get(name, group).start})
        for name, group in (given or surveyed).items()
    }
    if any(group.start and len(group.start) != len(topic.labels) for group in groups.values()):
        raise WorkbenchError(
            f"The topic's labels do not match the answers of {topic.history}. Set its history to null."
        )
    return groups


@functools.cache
def _surveyed(name: str, time: float | str | None) -> dict[str, Group]:
    history = bundled_history(name)
    waves = [as_moment(wave) for wave in history["time"].values]
    if time is not None and time not in waves:
        raise WorkbenchError(
            f"{name} has no wave at scenario.wave={time}, which a preset may have set. Set it to null for the first "
            f"wave, or to one of: {', '.join(str(wave).removesuffix('.0') for wave in waves)}."
        )
    wave = history.isel(time=0 if time is None else waves.index(time))
    sizes, shares = (wave["n"] / wave["n"].sum()).values, smoothed_shares(wave)
    return {
        str(group): Group(size=float(sizes[row]), start=tuple(shares[row].tolist()))
        for row, group in enumerate(wave["group"].values)
    }
