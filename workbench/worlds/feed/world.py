"""One replicate of the feed world, and its step: observe, think, act, update."""

from typing import Any, cast

import numpy as np
import xarray as xr

from workbench.engine.registry import lookup, register
from workbench.engine.topic import answer_of
from workbench.worlds.feed import checks, reactions, turnover
from workbench.worlds.feed.baseline_feed import as_people_knew_it, usual_feeds
from workbench.worlds.feed.choice import ChoiceRule
from workbench.worlds.feed.cohorts import Cohorts
from workbench.worlds.feed.core import FeedState, Readings
from workbench.worlds.feed.interventions.stories import plants_in
from workbench.worlds.feed.latent_opinion import LastingOpinions
from workbench.worlds.feed.rules import ClassicRule
from workbench.worlds.feed.settings import FeedStudy
from workbench.worlds.feed.state import NONE, Conditions, Feeds
from workbench.worlds.feed.stories import Stories
from workbench.worlds.feed.timeline import observe
from workbench.worlds.feed.words import PostWords

_MEANINGS = {
    "perceived": "what the agent takes the mean opinion to be",
    "own_group_warmth": "warmth toward the agent's own group, 0 to 100",
    "other_group_warmth": "warmth toward other groups, 0 to 100",
    "base_share": "the starting shares of the answers, from which every choice departs",
    "lasting_opinion": "the answer that the agent gives on average, without the noise of any one answer",
    "like_minded_seen": "share of the posts read so far that were by the agent's own group",
    "reposts_seen": "share of the posts read so far that were reposts",
    "hostility_seen": "mean hostility of the posts read so far, 0 to 1",
    "story_reach": "whether the agent has ever seen the story",
    "story_belief": "whether the agent remembers and believes the story",
    "story_shares": "how many times the agent has shared the story",
    "story_wording": "the wording in which the agent remembers the story, or -1",
}


@register("world", "feed")
class FeedWorld(FeedState):
    check = staticmethod(checks.check)
    describe = staticmethod(checks.describe)

    @classmethod
    def work_left(cls, study: Any) -> tuple[float, dict[str, float]]:
        return checks.work_left(study)

    def __init__(self, study: FeedStudy, replicate: int) -> None:
        super().__init__(study, replicate)
        if study.scenario.cohorts:
            self.cohorts = Cohorts(self)
        mind = lookup("mind", study.model.mind).target
        is_classic = not isinstance(mind, type)
        self.readings = Readings(self) if is_classic else mind(self)
        self.rule = ClassicRule(self, mind) if is_classic else ChoiceRule(self)
        turnover.deal_starting_opinions(self)
        self.expected_feelings = reactions.expected_feelings(self)
        if self.now.words:
            self.words = PostWords(self)
        if plans := plants_in(study):
            self.stories = Stories(self, [plan.as_story(study) for plan in plans])
            if self.words:
                self.words.read_new_texts()
        if self.now.lasting and not is_classic:
            self.rule = self.lasting = LastingOpinions(self, usual_feeds(study, type(self)), as_people_knew_it(study))
        self._seed_timelines()
        self._note()

    def shown_to_custom(self, *, first_step: bool) -> turnover.Society:
        return turnover.Society(self, first_step=first_step)

    def recollections(self, agents: np.ndarray, question: str) -> list[str]:
        topic, frame, people = self.study.scenario.topic, self.study.model.frame, self.people()
        answers = answer_of(self.agents.position[agents], len(topic.labels))
        remembered = [self.readings.words(self.posts.text[row[row >= 0]]) for row in self.agents.memory[agents]]
        return [
            frame.reading([post for post in posts if post])
            + frame.author.format(persona=persona)
            + f"{topic.question} {topic.labels[answer]}\n"
            for posts, persona, answer in zip(remembered, people["persona"][agents], answers, strict=True)
        ]

    def prepare(self) -> None:
        super().prepare()
        if self.planned.scenario.interventions:
            self.conditions = Conditions(len(self.agents))
            self.conditions.silenced[self.agents.bot] = True
        if self.stories:
            self.stories.prepare()

    def advance(self) -> None:
        scenario = self.study.scenario
        if self._is_quiet():
            self._think_without_feeds()
        else:
            active = np.flatnonzero(~self.conditions.silenced | ~self.agents.bot)
            if self.study.simulator.order == "simultaneous":
                self._turn(active)
            else:
                for agent in active[np.argsort(self.noise.uniform("order", active))]:
                    self._turn(np.array([agent]))
        if scenario.replacement:
            turnover.replace_cohorts(self, self._free())
        if scenario.switching:
            turnover.switch_groups(self, self._free())
        self._note()

    def _free(self) -> np.ndarray:
        committed = self.conditions.committed[: self.humans]
        return np.flatnonzero(~committed) if committed.any() else self.everyone

    def _is_quiet(self) -> bool:
        """A textbook society, in which no feed can show anything, so that none need be built."""
        settings, simultaneous = self.now, self.study.simulator.order == "simultaneous"
        if settings.posting or settings.visiting or self.posts.count or self.events.enabled or not simultaneous:
            return False
        made_to_post = bool(self.planned.scenario.interventions) and (self.conditions.posting > 0).any()
        return self.is_continuous and not made_to_post

    def _think_without_feeds(self) -> None:
        thinkers, chance = self._free(), self.clock.chance(self.study.model.openness)
        if chance < 1:
            thinkers = thinkers[self.noise.chance("reconsider", thinkers, chance)]
        cast(ClassicRule, self.rule).reconsider(thinkers, np.empty((len(thinkers), 0), int))

    def _note(self) -> None:
        agents, people, topic = self.agents, slice(self.humans), self.study.scenario.topic
        chances = None if self.is_continuous else agents.expected[people]
        self.note_opinions(agents.position[people], agents.group[people], chances)
        if not self.recorder.keeps_agents:
            return
        state: dict[str, np.ndarray] = {}
        if self.events.enabled or self.lasting:
            state["perceived"] = topic.to_scale(agents.perceived[people]).astype(np.float32)
            state["own_group_warmth"], state["other_group_warmth"] = self.warmth(people).T.astype(np.float32)
        for part in filter(None, [self.lasting, self.stories]):
            state |= part.noted()
        for name, values in state.items():
            dims, absent = ("story", "agent")[-values.ndim :], NONE if name == "story_wording" else None
            self.recorder.keep(self.step, name, dims, values, _MEANINGS.get(name, ""), absent)

    def starting_roster(self) -> dict[str, np.ndarray]:
        agents, descriptions = self.agents, np.array([each.description for each in self.population.personas], object)
        personas = np.where(agents.bot, "a bot", descriptions[agents.persona])
        return {"group": np.array(self.groups, object)[agents.home], "persona": personas, "bot": agents.bot.copy()}

    def dataset(self) -> xr.Dataset:
        dataset = super().dataset().assign_attrs(self.readings.provenance())
        if self.stories and self.recorder.keeps_agents:
            dataset = dataset.assign_coords(self.stories.coords())
        if not self.events.enabled:
            return dataset
        base = ("group_name", "answer"), self.population.base, {"long_name": _MEANINGS["base_share"]}
        ties = {name: ("tie", values) for name, values in self.network.ties(self.step).items()}
        return dataset.assign({"base_share": base, **ties})

    def _turn(self, active: np.ndarray) -> None:
        settings, conditions, length = self.now, self.conditions, self.clock.step_length
        feeds = observe(self, active)
        offline = conditions.silenced[active] | conditions.away[active]
        feeds.posts[offline] = feeds.via[offline] = NONE
        self._think(feeds.of(~conditions.committed[active]))

        visiting = self.noise.chance("visit", active, settings.visiting * length) & ~offline & ~self.agents.bot[active]
        visitors = np.flatnonzero(visiting)
        repliers, answered = reactions.visit(self, feeds.of(visitors))
        parents = np.full(len(active), NONE)
        parents[visitors[repliers]] = answered

        isolation = np.abs(self.agents.position[active] - self.agents.perceived[active])
        rate = settings.posting * np.exp(-settings.silence * isolation)
        rate = np.where(np.isnan(conditions.posting[active]), rate, conditions.posting[active])
        writing = (self.noise.chance("post", active, rate * length) & ~offline) | (parents >= 0)
        self._publish(feeds.of(writing), parents[writing])
        if self.stories:
            self.stories.visit(feeds.of(visitors))

    def _think(self, feeds: Feeds) -> None:
        agents, readers = self.agents, feeds.readers
        memory = agents.memory[readers]
        still_shown = (memory[:, :, None] == feeds.posts[:, None, :]).any(axis=2)
        posts = np.hstack([np.where(still_shown, NONE, memory), feeds.posts])
        rows = np.flatnonzero(self.noise.chance("reconsider", readers, self.clock.chance(self.study.model.openness)))
        terms = self.rule.think(feeds, posts, rows)
        if memory.shape[1]:
            fed = rows[feeds.posts[rows, 0] >= 0]
            agents.memory[readers[fed]] = np.hstack([memory[fed, 1:], feeds.posts[fed, :1]])
        if self.events.enabled:
            thinkers, (row, slot) = readers[rows], np.nonzero(posts[rows] >= 0)
            read = posts[rows][row, slot]
            self.log_posts("read", thinkers[row], read, other=self.posts.author[read])
            self.log(
                "reconsider",
                thinkers,
                value=self.study.scenario.topic.to_scale(agents.position[thinkers]),
                **terms,
            )

    def _publish(self, feeds: Feeds, parents: np.ndarray) -> np.ndarray:
        authors = feeds.readers
        texts = self.conditions.voice[authors]
        if self.words:
            texts[texts < 0] = self.words.attacks_by(authors[texts < 0])
        texts[texts < 0] = self.readings.write(feeds.of(texts < 0))
        posts = self.posts.add(authors, self.agents.group[authors], self.agents.position[authors], texts)
        self.put_on_timeline(authors, posts, slot=0)
        if self.events.enabled:
            reply = parents >= 0
            self.log_posts("post", authors[~reply], posts[~reply])
            self.log_posts(
                "reply",
                authors[reply],
                posts[reply],
                parent=parents[reply],
                other=self.posts.author[parents[reply]],
            )
        return posts

    def _seed_timelines(self) -> None:
        """Start with the posts that one lifetime of posting would have left."""
        settings, everyone = self.now, self.everyone
        age = -np.log(self.noise.uniform("first post", everyone)) / max(settings.posting, 1e-12)
        authors = np.flatnonzero(age < settings.post_lifetime)
        nothing = np.full((len(authors), 1), NONE)
        self._publish(Feeds(authors, nothing, nothing), nothing[:, 0])
        self.agents.timeline_time[authors, 0] = -age[authors]
