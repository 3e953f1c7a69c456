"""The engine's own speed, with no model in the loop, and Deffuant's rule in other libraries."""

import multiprocessing
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import networkx as nx
import psutil

import workbench as wb
from timing.ratio import Ratio, in_turns, seconds
from workbench.engine.loop import Replicate
from workbench.experiments.simulate import simulate
from workbench.machine import memory_bytes

_GIB = 2**30


def deffuant(agents: int = 10_000) -> Iterator[Ratio]:
    """All on one random graph, and we alone record the shares after each sweep. Setting up is not timed."""
    graph, confidence = nx.random_regular_graph(8, agents, seed=1), 0.2
    textbook: dict[str, Any] = {"model.mind": "deffuant", "model.options": {"confidence": confidence}}
    textbook |= {
        "model.hears": "neighbours",
        "model.openness": 100,
        "environment.posting": 0,
        "environment.visiting": 0,
    }
    society = wb.on_network(
        wb.study("echo-chamber", textbook | {"simulator.steps": 9999, "simulator.record": "shares"}), graph
    )
    steps = Replicate(society, 0).steps()
    next(steps)
    sweeps = {"ours": (steps.__next__, 1000)}
    with suppress(ImportError):
        sweeps |= {
            "ndlib": (in_ndlib(graph, confidence), 2),
            "Mesa": (in_mesa(graph, confidence), 20),
        }
    times = in_turns(*(partial(_repeat, *each) for each in sweeps.values()), rounds=5)
    rates = {name: agents * count / taken for (name, (_, count)), taken in zip(sweeps.items(), times, strict=True)}
    ours, faster = rates.pop("ours"), max(rates, key=rates.__getitem__, default="ndlib and Mesa")
    note = "; ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()) or "Run `pip install mesa ndlib six`"
    yield Ratio(
        f"Deffuant, {agents:,} agents", faster, "updates a second", ours, rates.get(faster), 100, note=f"{note}."
    )


def _repeat(work: Any, count: int) -> None:
    for _ in range(count):
        work()


def distilled(model: str, live_rate: float, agents: int = 10_000) -> Iterator[Ratio]:
    """A decision is one agent reconsidering. Both minds' times include the rest of the step."""
    society = wb.study("echo-chamber", {"model.language": model, "scenario.agents": agents})
    decisions = int((simulate(society)["action"] == "reconsider").sum())
    (taken,) = in_turns(lambda: simulate(society))
    yield Ratio("Distilled mind", "the live mind", "decisions a second", decisions / taken, live_rate, 100_000)


def million(model: str, agents: int = 1_000_000) -> Iterator[Ratio]:
    work = f"{agents:,} distilled agents for 50 steps"
    if memory_bytes() < agents * 4000:
        yield Ratio(work, "a tenth as many", "seconds", 0, None, note="This machine has too little memory to try.")
        return
    sizes, results = (agents // 10, agents, agents // 10), []
    for size in sizes:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            results.append(fresh.submit(_timed_run, model, size).result())
    (before, _), (taken, peak), (after, _) = results
    yield Ratio(work, "a tenth as many", "seconds", taken, (before + after) / 2, at_most=12)
    yield Ratio("Its peak memory, with every opinion recorded", "4 GiB", "GiB", peak / _GIB, 4, at_most=1)


def _timed_run(model: str, agents: int) -> tuple[float, int]:
    society = wb.study("echo-chamber", {"model.language": model, "simulator.record": "opinions", "simulator.steps": 50})
    simulate(society)
    process, peaks, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peaks[0] = max(peaks[0], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    taken = seconds(lambda: simulate(society.replace({"scenario.agents": agents})))
    done.set()
    return taken, peaks[0]


def importing() -> Iterator[Ratio]:
    programs = ("import workbench", "import workbench; workbench.study()", "import xarray")
    runs = [partial(subprocess.run, [sys.executable, "-c", program], check=True) for program in programs]
    bare, with_study, theirs = in_turns(*runs, rounds=5)
    yield Ratio("import workbench", "import xarray", "seconds", bare, theirs, at_most=1.5)
    yield Ratio("The same and a first study, which loads the engine", "import xarray", "seconds", with_study, theirs)


def in_ndlib(graph: nx.Graph, confidence: float) -> Callable[[], Any]:
    from ndlib.models import ModelConfig, opinions

    model, settings = opinions.AlgorithmicBiasModel(graph, seed=1), ModelConfig.Configuration()
    settings.add_model_parameter("epsilon", confidence)
    settings.add_model_parameter("gamma", 0)
    model.set_initial_status(settings)
    model.iteration(node_status=False)  # Its first iteration only reports the start.
    return lambda: model.iteration(node_status=False)


def in_mesa(graph: nx.Graph, confidence: float) -> Callable[[], Any]:
    import mesa

    class Person(mesa.Agent):
        opinion: float
        neighbours: list["Person"]

        def meet(self) -> None:
            other = self.random.choice(self.neighbours)
            if abs(other.opinion - self.opinion) < confidence:
                self.opinion = other.opinion = (self.opinion + other.opinion) / 2

    model = mesa.Model(rng=1)
    people = {node: Person(model) for node in graph}
    for node, person in people.items():
        person.opinion, person.neighbours = model.random.random(), [people[other] for other in graph[node]]
    return lambda: model.agents.shuffle_do("meet")
