"""Opinions with a lasting part and noise in every answer, and the warmth that goes with them.

Each person has a place on a hidden scale, whose SD within their group is 1. The group's cut points turn it into an
answer. What they read adds to it, in a part that fades fast and a part that fades slowly.
"""

from typing import cast

import numpy as np
from scipy.special import exprel, ndtr, ndtri

from workbench.engine.topic import answer_of
from workbench.worlds.feed.choice import ChoiceRule, extra_out_group_gain
from workbench.worlds.feed.chunks import in_blocks
from workbench.worlds.feed.core import FeedState
from workbench.worlds.feed.sections import FeedModel
from workbench.worlds.feed.settings import FeedStudy, Lasting
from workbench.worlds.feed.state import Feeds

LEAN, OUT_GROUP_LEAN, OUT_GROUP_SHARE, HOSTILITY = range(4)
_SEEN = ("like_minded_seen", "reposts_seen", "hostility_seen")
_GRID = np.linspace(-8, 8, 801)
_EDGE = 1e-12


class LastingOpinions:
    """A rule with lasting opinions. An agent's `position` is the answer to expect of them."""

    def __init__(self, world: FeedState, usual: np.ndarray, before: FeedStudy) -> None:
        """`usual` is each group's mean `diet` in the study `before`. Its effect is in the starting opinions already."""
        self._world, self._choice, people = world, ChoiceRule(world), world.everyone
        base, self._points = world.population.base, world.study.scenario.topic.points
        shares_below = np.pad(base.cumsum(axis=1), ((0, 0), (1, 0))).clip(_EDGE, 1 - _EDGE)
        self._cuts = ndtri(shares_below[:, 1:-1])
        self._spread = np.sqrt(base @ self._points**2 - (base @ self._points) ** 2)
        self._trait_sd, self._noise_sd = np.sqrt([self._rules.reliability, 1 - self._rules.reliability])
        self._usual_push = _opinion_push(before.model, usual)
        self._usual_warming = _warmth_push(cast(Lasting, before.environment.lasting), usual)

        home = world.agents.home[people]
        self._first_answers = answer_of(world.agents.position[people], base.shape[1])
        low, high = shares_below[home, self._first_answers], shares_below[home, self._first_answers + 1]
        answered = ndtri(low + world.noise.uniform("place in answer", people) * (high - low))
        unexplained = self._trait_sd * self._noise_sd * world.noise.normal("trait", people)
        self._trait = self._rules.reliability * answered + unexplained
        self._place = self._trait.copy()
        self._persuasion, self._mood = np.zeros((2, len(people), 2))  # Each has its fast part and its slow part.
        self._first_warmth = self._deal_warmth()
        self._seen = np.zeros((len(people), len(_SEEN) + 1), np.float32)  # The last column counts all posts.
        self._placed = np.zeros(len(people))
        self._settle(people)

    @property
    def _rules(self) -> Lasting:
        return cast(Lasting, self._world.now.lasting)

    def think(self, feeds: Feeds, posts: np.ndarray, reconsidering: np.ndarray) -> dict[str, np.ndarray]:
        world, readers = self._world, feeds.readers
        thinking = np.zeros(len(readers), bool)
        thinking[reconsidering] = True
        terms = in_blocks(lambda rows: self._think(feeds.of(rows), posts[rows], thinking[rows]), len(readers))
        # In points of the scale, near enough to show what a decision was made of.
        unit = self._spread[world.agents.home[readers[reconsidering]]] * (len(self._points) - 1) / 2
        return {
            name: term * unit for name, term in zip(("drift_term", "persona_term", "peer_term"), terms, strict=True)
        }

    def diet(self, readers: np.ndarray, posts: np.ndarray, *, both_leans: bool = False) -> np.ndarray:
        """What each feed holds, over (reader, ingredient). Leans that no gain would use are left at 0."""
        world, model = self._world, self._world.study.model
        diet, count = np.zeros((len(readers), 4)), np.maximum((posts >= 0).sum(axis=1), 1)
        diet[:, OUT_GROUP_SHARE], theirs = self._choice.out_group_part(readers, posts)
        if model.peer_gain or both_leans:
            diet[:, LEAN] = self._world.readings.feed_lean(readers, posts)
        if extra_out_group_gain(model) or both_leans:
            diet[:, OUT_GROUP_LEAN] = diet[:, OUT_GROUP_SHARE] * self._world.readings.feed_lean(readers, theirs)
        if world.words:
            diet[:, HOSTILITY] = world.words.hostility(posts).sum(axis=1) / count
        return diet

    def renew(self, newcomers: np.ndarray) -> None:
        self._trait[newcomers] = self._trait_sd * self._world.noise.normal("trait", newcomers)
        self._persuasion[newcomers] = self._mood[newcomers] = 0
        self._place[newcomers] = self._trait[newcomers] + self._world.drift(newcomers)
        self._settle(newcomers)

    def noted(self) -> dict[str, np.ndarray]:
        """For the record: what each person would answer if asked now, and what lies behind it."""
        world, people, topic = self._world, self._world.everyone, self._world.study.scenario.topic
        position, answers = world.agents.position[people], self._first_answers
        if world.step:
            answered = self._place + self._noise_sd * world.noise.normal("answer", people)
            answers = (answered[:, None] > self._cuts[world.agents.home[people]]).sum(axis=1)
        opinion = np.where(world.conditions.committed[people], position, self._points[answers])
        seen = self._seen[:, :-1] / np.where(self._seen[:, -1:] > 0, self._seen[:, -1:], np.float32("nan"))
        return {
            "opinion": topic.to_scale(opinion).astype(np.float32),
            "lasting_opinion": topic.to_scale(position).astype(np.float32),
            **dict(zip(_SEEN, seen.T, strict=True)),
        }

    def _think(self, feeds: Feeds, posts: np.ndarray, thinking: np.ndarray) -> tuple[np.ndarray, ...]:
        world, rules, readers = self._world, self._rules, feeds.readers
        model, thinkers = world.study.model, readers[thinking]
        self._follow_moves(readers)
        if rules.conversion:
            kept = np.exp(-rules.conversion * world.clock.step_length)
            wandered = self._trait_sd * np.sqrt(1 - kept**2) * world.noise.normal("conversion", readers)
            self._trait[readers] = kept * self._trait[readers] + wandered

        diet, home = self.diet(thinkers, posts[thinking]), world.agents.home[thinkers]
        push, warming = np.zeros((2, len(readers)))
        push[thinking] = _opinion_push(model, diet) - self._usual_push[home]
        warming[thinking] = _warmth_push(rules, diet) - self._usual_warming[home]
        self._persuasion[readers] = self._aged(self._persuasion[readers], push, rules.persisting)
        self._mood[readers] = self._aged(self._mood[readers], warming, rules.warmth_persisting)
        self._count_seen(feeds.of(thinking))

        terms = world.drift(readers), self._choice.persona_term(readers), self._persuasion[readers].sum(axis=1)
        self._place[readers] = self._trait[readers] + sum(terms)
        self._settle(readers)
        return tuple(term[thinking] for term in terms)

    def _aged(self, parts: np.ndarray, push: np.ndarray, persisting: float) -> np.ndarray:
        """One step later. The push comes at even times through the step, so any length of step gives the same."""
        rules, clock, openness = self._rules, self._world.clock, self._world.study.model.openness
        fading = np.log(2) * clock.step_length / np.array([rules.fast_half_life, rules.slow_half_life])
        readings = 1 / exprel(-openness * clock.step_length)  # How often someone reads, given that they do.
        return parts * np.exp(-fading) + np.outer(push * readings, [1 - persisting, persisting] * exprel(-fading))

    def _settle(self, people: np.ndarray) -> None:
        agents = self._world.agents
        agents.expected[people] = self._chances(self._place[people], self._cuts[agents.home[people]])
        agents.position[people] = self._placed[people] = agents.expected[people] @ self._points
        agents.warmth[people, 1] = self._first_warmth[people] + self._mood[people].sum(axis=1)

    def _chances(self, place: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        return np.diff(ndtr((cuts - place[:, None]) / self._noise_sd), axis=1, prepend=0, append=1)

    def _follow_moves(self, people: np.ndarray) -> None:
        """An intervention that sets someone's opinion outright has changed their lasting one."""
        agents = self._world.agents
        moved = people[agents.position[people] != self._placed[people]]
        for group in np.unique(agents.home[moved]):
            members = moved[agents.home[moved] == group]
            place = np.interp(agents.position[members], self._chances(_GRID, self._cuts[group]) @ self._points, _GRID)
            self._trait[members] += place - self._place[members]

    def _count_seen(self, feeds: Feeds) -> None:
        world, shown = self._world, feeds.posts >= 0
        like_minded = world.posts.group[feeds.posts] == world.agents.group[feeds.readers, None]
        reposts = feeds.via != world.posts.author[feeds.posts]
        hostility = world.words.hostility(feeds.posts) if world.words else np.zeros(shown.shape)
        self._seen[feeds.readers] += np.stack([like_minded, reposts, hostility, shown], axis=1).sum(axis=2)

    def _deal_warmth(self) -> np.ndarray:
        world = self._world
        warmth, draws = world.agents.warmth[world.everyone, 1], world.noise.uniform("warmth", world.everyone)
        for name, shares in self._rules.warmth.items():
            if name in world.groups:
                members = np.flatnonzero(world.agents.home[world.everyone] == world.groups.index(name))
                quantiles = (draws[members].argsort().argsort() + 0.5) / max(len(members), 1)
                shares_below = np.cumsum([0, *shares]) / sum(shares)
                warmth[members] = np.interp(quantiles, shares_below, np.linspace(0, 100, len(shares_below)))
        return warmth


def _opinion_push(model: FeedModel, diet: np.ndarray) -> np.ndarray:
    return model.peer_gain * diet[:, LEAN] + extra_out_group_gain(model) * diet[:, OUT_GROUP_LEAN]


def _warmth_push(rules: Lasting, diet: np.ndarray) -> np.ndarray:
    return rules.warming * diet[:, OUT_GROUP_SHARE] - rules.cooling * diet[:, HOSTILITY]
