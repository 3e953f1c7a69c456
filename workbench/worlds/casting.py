"""Put a survey's respondents into a world."""

from typing import Any

import numpy as np

from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.people.questions import Question
from workbench.people.respondents import Respondents
from workbench.worlds.base import described

_MOST_DRAWN = 2000


def peopled(study: Study, people: Respondents | None, opinion: str | None) -> Study:
    if not isinstance(people, Respondents):
        raise WorkbenchError('people= takes the result of wb.respondents, such as wb.respondents("us-adults").')
    world = described(study)
    if opinion is not None and not world.opinions:
        raise WorkbenchError(f"The {study.environment.world} world has no opinions to start from. Leave out opinion=.")
    drawn = people.drawn(min(study.scenario.agents, _MOST_DRAWN), study.simulator.seed)
    if world.casting:
        return study.replace(world.casting(drawn))
    if not study.environment.reads("scenario.personas"):
        raise WorkbenchError("This world's agents play fixed roles, and have no descriptions. Leave out people=.")
    personas = drawn.value_counts().rename("weight").reset_index().to_dict("records")
    groups: dict[str, dict[str, Any]] = {
        str(name): {"size": size} for name, size in drawn["group"].value_counts().sort_index().items()
    }
    if opinion is not None:
        labels = study.scenario.topic.labels
        answers, membership = people.answers(opinion, Question(opinion, labels)), people.split("group")
        is_in_words = not people.is_coded(opinion)
        if 0 <= answers.max() < len(labels) - 1 and not is_in_words:
            raise WorkbenchError(
                f"{opinion!r} runs up to {answers.max() + 1}, and the topic's scale to {len(labels)}, so they may be "
                "different scales. Give scenario.topic your own question and labels; or if the scale is the same, "
                f"write the answers as its labels, such as {labels[0]!r}."
            )
        for name, group in groups.items():
            own = (answers >= 0) & (membership == name)
            if not own.any():
                raise WorkbenchError(
                    f"No one in the group {name!r} has an answer in {opinion!r}. Leave that group out."
                )
            counts = np.bincount(answers[own], people.weights[own], len(labels))
            group["start"] = (counts / counts.sum()).tolist()
    return study.replace({"scenario.personas": personas, "scenario.groups": groups})
