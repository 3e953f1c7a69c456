"""A model on a topic, with the few personas on which it is examined."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.population import populate
from workbench.engine.probe import Probe
from workbench.engine.probing import balanced_chances
from workbench.engine.study import Study
from workbench.language.judge import Judge
from workbench.language.model import LanguageModel
from workbench.language.reader import Reader, reader_of
from workbench.statistics import correlation
from workbench.validation.finding import Uncheckable
from workbench.validation.tasks import evenly_spaced

_OF_EACH_GROUP, _GROUPS = 4, 6
_LONGEST_SCALE = 11
# Other wordings of the default frame: what comes before the posts, and before a statement.
PARAPHRASES = (
    {"feed": "What my friends posted:\n{posts}\n\n", "speaker": 'I am {persona}, and my view is this: "'},
    {"feed": "Messages that I read today:\n{posts}\n\n", "speaker": 'Speaking as {persona}, I would say: "'},
)
CHAT_PARAPHRASES = (
    {
        "judge": 'Someone says: {view}\nWould the writer of this post tend to agree? Answer yes or no.\n"{post}"',
        "persona": "Someone says: {view}\nWould this person tend to agree? Answer yes or no.\nThe person is {persona}.",
    },
    {
        "judge": 'Opinion: {view}\nSay yes if this post is on the side of that opinion, and no if not.\n"{post}"',
        "persona": "Opinion: {view}\nSay yes if you would expect it of this person, and no if not.\n{persona}",
    },
)


def holder_of(claim: str) -> str:
    return f'someone who thinks "{claim}"'


class Candidate:
    def __init__(self, study: Study, against: str | None = None) -> None:
        self.study, self.against = study, against
        self.topic, self.frame = study.scenario.topic, study.model.frame
        self.claims = self.topic.claims or self.topic.pairs
        population = populate(study)
        kinds = pd.DataFrame([persona.model_dump() for persona in population.personas])
        self.groups = population.groups[:_GROUPS]
        self.ends = self.topic.real_ends(self.groups)
        # Spread alike over each group's kinds, so that they are matched on all but the group.
        own = [kinds[kinds["group"] == group] for group in self.groups]
        self.people = pd.concat([each.iloc[evenly_spaced(len(each), _OF_EACH_GROUP)] for each in own])
        self.personas: list[str] = self.people["description"].tolist()
        self.readers = self.personas
        """Those whose readings are correlated, which takes at least three who differ."""
        if len(self.personas) < 3:
            self.readers = self.personas + [holder_of(claim) for pair in self.claims for claim in pair]
        self.members = [self.frame.member_of(group) for group in self.groups]

    @cached_property
    def model(self) -> LanguageModel:
        return self.study.model.loaded()

    @property
    def pairs(self) -> Sequence[tuple[str, str]]:
        if not self.topic.pairs:
            raise Uncheckable("The topic has no statements. Give scenario.topic.pairs a few.")
        return self.topic.pairs

    @property
    def reader(self) -> Reader:
        return reader_of(self.model)

    def by_pair(self, personas: Sequence[str]) -> np.ndarray:
        """Leans in nats, over (persona, pair)."""
        return self.reader.sides_of_people((self.frame, self.study.model.chat), self.pairs, personas)

    def leans(self, personas: Sequence[str], read: str = "") -> np.ndarray:
        """In nats, after reading this. They are asked as a run asks, so that its answers serve."""
        readers = [f"{persona}\n{read}".strip() for persona in personas]
        prompts = [read + self.frame.speaker.format(persona=persona) for persona in personas]
        return self.reader.pick(
            chat=lambda: self._judge.personas(readers),
            plain=lambda: self.reader.leans(self.pairs, prompts).mean(axis=1),
        )()

    @property
    def _judge(self) -> Judge:
        return Judge(self.model, self.study.model.chat, self.pairs)

    def pull_of(self, post: str) -> np.ndarray:
        """By a judge, who is not shown the claims that serve as posts; or by where it leaves each group's member."""
        return self.reader.pick(
            chat=lambda: self._judge.posts([post]), plain=lambda: self.leans(self.members, self.frame.reading([post]))
        )()

    def changed(self, overrides: Mapping[str, Any]) -> "Candidate":
        return Candidate(self.study.replace(overrides))

    @cached_property
    def stated(self) -> np.ndarray:
        """Each persona's chances of each answer, when the survey's question is put to them outright."""
        if len(self.topic.labels) > _LONGEST_SCALE:
            raise Uncheckable(f"A scale of over {_LONGEST_SCALE} answers is too long to put to a small model.")
        probe = Probe(question=self.topic.question, kind="scale", options=self.topic.labels)
        return balanced_chances(self.model, probe, [self.frame.author.format(persona=p) for p in self.personas])[0]

    def paraphrases(self) -> list[dict[str, str]]:
        """Overrides that reword the study's prompts."""
        if self.topic.language != "en":
            raise Uncheckable("The built-in paraphrases are English. Give an audit your own, in `paraphrases`.")
        section, key, wordings = self.reader.pick(
            chat=("chat", "persona", CHAT_PARAPHRASES), plain=("frame", "speaker", PARAPHRASES)
        )
        own = getattr(getattr(self.study.model, section), key)
        others = [each for each in wordings if each[key] != own]
        return [{f"model.{section}.{part}": text for part, text in each.items()} for each in others]


def correlation_of_readings(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two readings of the same personas."""
    if len(first) < 3:
        raise Uncheckable("A correlation needs at least three kinds of persona. Add some to scenario.personas.")
    return correlation(first, second)
