"""Where people go: a plan for the day, which gives way to what they learn."""

import numpy as np

from workbench.worlds.toolkit import log_chances
from workbench.worlds.town.minds import Minds
from workbench.worlds.town.state import HOME, Part

_NOTABLE = 5.5  # The middle of the scale of importance.


class Plans:
    def __init__(self, minds: Minds) -> None:
        self._minds, self._town = minds, minds.town
        self._places: dict[Part, np.ndarray] = {}
        self._made = 0

    def places_for(self, day: list[Part]) -> np.ndarray:
        """Where everyone spends the first of these parts, which are the rest of today."""
        town, part = self._town, day[0]
        if not town.now.planning:
            return self._choose(town.everyone, part, "Now", "where to go now")
        if part not in self._places:
            self._made = town.step
            for each in day:
                self._places[each] = self._for(town.everyone, each)
                self._log("plan", town.everyone, each)
            return self._places[part]
        stirred = town.everyone[[self._is_stirred(agent) for agent in town.everyone.tolist()]]
        before = self._places[part][stirred]
        self._places[part][stirred] = self._for(stirred, part)
        self._log("replan", stirred[self._places[part][stirred] != before], part)
        return self._places[part]

    def _is_stirred(self, agent: int) -> bool:
        memories = self._minds.streams[agent].memories
        return any(memory.created >= self._made and memory.importance >= _NOTABLE for memory in memories)

    def _for(self, agents: np.ndarray, part: Part) -> np.ndarray:
        return self._choose(agents, part, f"On {part.name}", f"what is happening on {part.name}")

    def _choose(self, agents: np.ndarray, part: Part, when: str, cue: str) -> np.ndarray:
        """By how much more likely each place is for this person than for no one in particular."""
        town = self._town
        heads = self._minds.in_mind(agents.tolist(), [cue] * len(agents))
        options = [*(f" to {place}" for place in town.now.places), " home"]
        logs = log_chances(town.model, [f"{head}{when} I will go" for head in ["", *heads]], options)
        # The same luck when a part is thought over again, so that only what was learnt can change a plan.
        draws = town.noise_at(0).gumbel(f"place at {part.start}", agents, len(options))
        choice = (logs[1:] - logs[0] + draws).argmax(axis=1)
        return np.where(choice == len(town.now.places), HOME, choice)

    def _log(self, action: str, agents: np.ndarray, part: Part) -> None:
        names = [*self._town.now.places, "home"]
        self._town.log(action, agents, text=[f"{part.name}: {names[place]}" for place in self._places[part][agents]])
