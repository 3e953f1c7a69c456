"""The memory that a feed study takes. `benchmarks/memory.py` sets this estimate beside real use."""

import numpy as np

from workbench.engine.scenario import resolved_groups
from workbench.worlds.feed.interventions.people import Bots
from workbench.worlds.feed.interventions.stories import Plant, plants_in
from workbench.worlds.feed.settings import FeedStudy

# Bytes, as measured.
_AGENT, _ANSWER, _TIE, _SLOT, _POST = 300, 40, 20, 40, 80
_TIE_BEING_DRAWN = 95
_EVENT_IN_THE_RUN, _EVENT_BEING_LOGGED = 56, 40
_LIKED = 0.8  # The share of `liking` that a typical post in a feed gets.


def bytes_needed(study: FeedStudy) -> float:
    """At its peak, beyond what Python and its libraries take."""
    settings, simulator, people = study.environment, study.simulator, study.scenario.agents
    length, steps, answers = simulator.step_length, simulator.steps + 1, len(study.scenario.topic.labels)
    bots = [plan for plan in study.scenario.interventions if isinstance(plan, Bots)]
    story_bots = sum(plan.bots for plan in study.scenario.interventions if isinstance(plan, Plant))
    agents = people + story_bots + sum(plan.count for plan in bots)
    visits = people * min(settings.visiting * length, 1)
    posts = min(people, people * settings.posting * length + visits * settings.replying)
    posts += sum(plan.count * min(plan.posting * length, 1) for plan in bots) + story_bots * min(length, 1)
    shown = min(settings.feed_size, settings.recommended + min(settings.candidates, _width(study)))

    working: float = agents * (_AGENT + _ANSWER * answers + _TIE * _width(study) + _SLOT * (shown + settings.memory))
    working += _POST * posts * steps
    kept: float = 8 * steps * len(resolved_groups(study.scenario)) * (answers + 1)
    if simulator.record != "shares":
        felt = 12 * (simulator.record == "everything" or bool(settings.lasting))
        kept += agents * steps * (5 + felt + 16 * bool(settings.lasting) + 10 * len(plants_in(study)))
    logged = 0.0
    if simulator.record == "everything":
        thoughts = people * study.clock.chance(study.model.openness) * (1 + shown + settings.memory)
        events = steps * (thoughts + posts + visits * (shown * settings.liking * _LIKED + settings.reposting))
        kept += _EVENT_IN_THE_RUN * events + 16 * people * _width(study)
        logged = _EVENT_BEING_LOGGED * events + (_TIE_BEING_DRAWN - _TIE - 16) * people * _width(study)
    starting = _TIE_BEING_DRAWN * people * _width(study) if settings.network != "complete" else 0
    # At the end every replicate is held twice, apart and joined. Before that, the last is still being run.
    every = kept * simulator.replicates
    return max(every + working + logged, every - kept + starting, 2 * every)


def _width(study: FeedStudy) -> int:
    """The most accounts that anyone follows at the start."""
    settings = study.environment
    if settings.graph is not None:
        return int(np.bincount([source for source, _ in settings.graph.ties], minlength=1).max())
    return study.scenario.agents if settings.network == "complete" else settings.follows
