"""Deffuant's rule in other libraries. Each function sets a society up, and returns its sweep of updates."""

from collections.abc import Callable
from typing import Any

import networkx as nx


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
