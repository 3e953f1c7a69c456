"""Where people go: a plan for the day, which gives way to what they learn."""

import numpy as np

from workbench.worlds.toolkit import log_chances, option_logs
from workbench.worlds.town.minds import NOTABLE, Minds
from workbench.worlds.town.state import HOME, Stay


class Plans:
    def __init__(self, minds: Minds) -> None:
        self._minds, self._town = minds, minds.town
        self._places: dict[Stay, np.ndarray] = {}
        self._made = 0

    def places_for(self, day: list[Stay]) -> np.ndarray:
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
        return any(memory.created >= self._made and memory.importance >= NOTABLE for memory in memories)

    def _for(self, agents: np.ndarray, part: Stay) -> np.ndarray:
        return self._choose(agents, part, f"On {part.name}", f"what is happening on {part.name}")

    def _choose(self, agents: np.ndarray, part: Stay, when: str, cue: str) -> np.ndarray:
        town, count = self._town, len(self._town.now.places)
        logs = town.reader.pick(chat=self._asked, plain=self._by_likelihood)(agents.tolist(), when, [cue] * len(agents))
        # The same luck when a part is thought over again, so that only what was learnt can change a plan.
        choice = (logs + town.noise_at(0).gumbel(f"place at {part.start}", agents, count + 1)).argmax(axis=1)
        return np.where(choice == count, HOME, choice)

    def _asked(self, agents: list[int], when: str, cues: list[str]) -> np.ndarray:
        town, questions = self._town, []
        for agent, texts in zip(agents, self._minds.notable(agents, cues), strict=True):
            name, moment = town.names[agent], when[0].lower() + when[1:]
            about = self._minds.about(agent, texts)
            questions.append(("Places in town:", f"{about}Where is {name} most likely to be {moment}?"))
        return option_logs(town.model, questions, [*town.now.places, "home"])

    def _by_likelihood(self, agents: list[int], when: str, cues: list[str]) -> np.ndarray:
        """How much more likely each place is for this person than for no one in particular."""
        heads = self._minds.in_mind(agents, cues)
        options = [*(f" to {place}" for place in self._town.now.places), " home"]
        logs = log_chances(self._town.model, [f"{head}{when} I will go" for head in ["", *heads]], options)
        return logs[1:] - logs[0]

    def _log(self, action: str, agents: np.ndarray, part: Stay) -> None:
        names = [*self._town.now.places, "home"]
        self._town.log(action, agents, text=[f"{part.name}: {names[place]}" for place in self._places[part][agents]])
