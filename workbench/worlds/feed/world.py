"""One replicate of the feed world, and its step: observe, think, act, update."""

from typing import cast

import numpy as np
import xarray as xr

from workbench.engine.registry import lookup, register
from workbench.engine.study import Study
from workbench.engine.topic import answer_of
from workbench.worlds.feed import declared, reactions, turnover
from workbench.worlds.feed.cohorts import Cohorts
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.lasting import LastingOpinions
from workbench.worlds.feed.minds import CodedMind
from workbench.worlds.feed.on_stories import plants_in
from workbench.worlds.feed.record import Recorder
from workbench.worlds.feed.rules import RuleMind
from workbench.worlds.feed.state import NONE, Conditions, Feeds
from workbench.worlds.feed.stories import Stories
from workbench.worlds.feed.timeline import observe
from workbench.worlds.feed.usual import as_people_knew_it, usual_feeds
from workbench.worlds.feed.words import PostWords


@register("world", "feed")
class FeedWorld(FeedState):
    check = staticmethod(declared.check)
    describe = staticmethod(declared.describe)
    work_left = staticmethod(declared.work_left)

    def __init__(self, study: Study, replicate: int) -> None:
        super().__init__(study, replicate)
        if study.scenario.cohorts:
            self.cohorts = Cohorts(self)
        mind = lookup("mind", study.model.mind).target
        self.mind = mind(self) if isinstance(mind, type) else RuleMind(self, mind)
        turnover.deal_starting_opinions(self)
        self.expected_feelings = reactions.expected_feelings(self)
        if self.now.words:
            self.words = PostWords(self)
        if plans := plants_in(study):
            self.stories = Stories(self, [plan.as_story(study) for plan in plans])
            if self.words:
                self.words.read_new_texts()
        if self.now.lasting and isinstance(self.mind, CodedMind):
            self.lasting = LastingOpinions(self, self.mind, usual_feeds(study, type(self)), as_people_knew_it(study))
        self._seed_timelines()
        self._recorder = Recorder(self)
        self._recorder.note_step()

    def shown_to_custom(self, *, first_step: bool) -> turnover.Society:
        return turnover.Society(self, first_step=first_step)

    def recollections(self, agents: np.ndarray, question: str) -> list[str]:
        topic, frame, people = self.study.scenario.topic, self.study.model.frame, self.people()
        answers = answer_of(self.agents.position[agents], len(topic.labels))
        remembered = [self.mind.words(self.posts.text[row[row >= 0]]) for row in self.agents.memory[agents]]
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
        self._recorder.note_step()

    def _free(self) -> np.ndarray:
        committed = self.conditions.committed[: self.humans]
        return np.flatnonzero(~committed) if committed.any() else self.everyone

    def _is_quiet(self) -> bool:
        """A textbook society, in which no feed can show anything, so that none need be built."""
        settings, simultaneous = self.now, self.study.simulator.order == "simultaneous"
        if settings.posting or settings.visiting or self.posts.count or self.events.enabled or not simultaneous:
            return False
        made_to_post = bool(self.planned.scenario.interventions) and (self.conditions.posting > 0).any()
        return isinstance(self.mind, RuleMind) and not made_to_post

    def _think_without_feeds(self) -> None:
        thinkers, chance = self._free(), self.clock.chance(self.study.model.openness)
        if chance < 1:
            thinkers = thinkers[self.noise.chance("reconsider", thinkers, chance)]
        cast(RuleMind, self.mind).reconsider(thinkers, np.empty((len(thinkers), 0), int))

    def dataset(self) -> xr.Dataset:
        return self._recorder.dataset()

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
        terms = (self.lasting or self.mind).think(feeds, posts, rows)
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
        texts[texts < 0] = self.mind.write(feeds.of(texts < 0))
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
