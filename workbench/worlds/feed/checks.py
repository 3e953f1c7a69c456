"""Refuse at once a study that cannot run in the feed world."""

import inspect
from typing import cast

import numpy as np

from workbench.engine.groups import resolved_groups
from workbench.engine.registry import check_options, lookup
from workbench.engine.study import Study
from workbench.errors import WorkbenchError, suggest
from workbench.machine import memory_bytes
from workbench.progress import caution
from workbench.worlds.feed.settings import FeedSettings, Graph

MAX_LIVE_DECISIONS = 200_000


def check(study: Study) -> None:
    settings, model = cast(FeedSettings, study.environment), study.model
    check_options("ranker", settings.ranker, settings.ranker_options)
    if not inspect.isclass(lookup("mind", model.mind).target):
        check_options("mind", model.mind, model.options)
    groups = resolved_groups(study.scenario)
    for name, cue in study.scenario.cues.items():
        study.clock.elapsed(cue.at)
        for group in set(cue.groups or ()) - set(groups):
            raise WorkbenchError(f"The cue {name!r} names the unknown group {group!r}. {suggest(group, groups)}")
    if settings.graph is not None:
        _check_graph(study, settings.graph)
    _check_size(study, settings)
    language = study.scenario.topic.language
    if model.uses_language and language != "en" and "smollm2" in model.language.lower():
        caution(
            f"SmolLM2 was trained on English, and the topic is in {language!r}. Its leans and posts may "
            "be meaningless. Set model.language to a model made for that language, and compare with coded."
        )


def _check_graph(study: Study, graph: Graph) -> None:
    agents, topic = study.scenario.agents, study.scenario.topic
    lengths = {len(values) for values in (graph.groups, graph.opinions, graph.names) if values is not None}
    highest = max((max(tie) for tie in graph.ties), default=0)
    if lengths - {agents} or highest >= agents:
        raise WorkbenchError(
            f"environment.graph has {max(lengths | {highest + 1})} agents and scenario.agents is {agents}. "
            "Make them agree; wb.on_network sets both."
        )
    if graph.opinions is not None and (np.abs(topic.to_position(graph.opinions)) > 1 + 1e-9).any():
        raise WorkbenchError(
            f"The graph's opinions run from {min(graph.opinions):g} to {max(graph.opinions):g}, but the topic's "
            f"scale runs from {topic.first_code} to {topic.first_code + len(topic.labels) - 1}. Rescale them."
        )


def _check_size(study: Study, settings: FeedSettings) -> None:
    agents, simulator = study.scenario.agents, study.simulator
    agent_steps = agents * (simulator.steps + 1)
    if study.model.mind == "live" and agent_steps * simulator.replicates > MAX_LIVE_DECISIONS:
        raise WorkbenchError(
            f"A live run of {agent_steps * simulator.replicates:,} agent-steps would take days; the limit is "
            f"{MAX_LIVE_DECISIONS:,}. Use fewer agents or steps, or model.mind=distilled."
        )
    width = agents if settings.network == "complete" else settings.follows * 3
    if settings.graph is not None:
        width = int(np.bincount([source for source, _ in settings.graph.ties], minlength=1).max())
    # Rough bytes: working arrays for each agent and tie, posts, and the record with its joined copy.
    recorded = {"everything": 500, "opinions": 15, "shares": 0}[simulator.record]
    needed = agents * (600 + 60 * len(study.scenario.topic.labels) + 40 * width)
    needed += agent_steps * (25 + recorded * simulator.replicates)
    if needed > (available := memory_bytes() * 0.8):
        raise WorkbenchError(
            f"This study needs about {needed / 2**30:,.1f} GiB of memory, and this machine can spare "
            f"{available / 2**30:.1f}. Use fewer agents, steps or replicates, or simulator.record=opinions or shares."
        )
