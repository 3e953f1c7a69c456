"""Everything that a posterior is computed from: the priors, the banks and each piece of evidence."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.emulator import Emulator
from workbench.calibration.evidence import Estimates, Experiment, Panel, group_sizes
from workbench.calibration.likelihood import Likelihood
from workbench.calibration.space import Space
from workbench.calibration.target import Forecaster, Series
from workbench.engine.priors import Prior
from workbench.engine.study import Study

DISCREPANCY = "discrepancy"
SEPARATE = ("model.drift", "model.persona_gain")
"""What belongs to a topic rather than to people, and so is fitted anew for each history."""


class Evidence(Protocol):
    @property
    def training_size(self) -> int: ...

    def summaries(self, runs: xr.Dataset) -> np.ndarray: ...

    def likelihood(self, emulator: Emulator, observed: Any = None) -> Likelihood: ...

    def imagine(self, summaries: np.ndarray, discrepancy: float, random: np.random.Generator) -> Any: ...


@dataclass(frozen=True)
class Source:
    """One history with its aligned study, its bank, and the further evidence read from that bank."""

    name: str
    series: Series
    bank: xr.Dataset
    experiments: tuple[Experiment, ...] = ()
    group_sizes: bool = False

    @property
    def readings(self) -> list[Experiment | Panel]:
        return [*self.experiments, *filter(None, [Panel.of(self.series)])]

    def evidence(self) -> list[tuple[str, Evidence]]:
        named: list[tuple[str, Evidence]] = [(self.name, self.series)]
        if self.group_sizes:
            named.append(("group sizes", group_sizes(self.series)))
        for index, reading in enumerate(self.readings):
            named.append(
                (f"{type(reading).__name__.lower()} {index + 1}", Estimates(f"reading_{index}", *reading.observed()))
            )
        return named

    @property
    def study(self) -> Study:
        return self.series.study


@dataclass(frozen=True)
class Piece:
    """One piece of evidence, with the columns of the parameter vector that its emulator reads."""

    name: str
    evidence: Evidence
    source: int
    columns: list[int]
    emulator: Emulator
    discrepancy_name: str | None

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.evidence.likelihood(self.emulator)

    @cached_property
    def forecaster(self) -> Forecaster:
        assert isinstance(self.evidence, Series)
        return Forecaster(self.evidence, self.emulator, self.likelihood)


@dataclass(eq=False)
class Problem:
    """The first source is the main history, and the first piece its shares."""

    sources: list[Source]
    stored_emulators: list[Emulator] = field(default_factory=list)

    @property
    def study(self) -> Study:
        return self.sources[0].study

    @property
    def series(self) -> Series:
        return self.sources[0].series

    def names_in(self, source: int) -> dict[str, str]:
        """The parameter's name for each fitted setting of one source."""
        suffix = f"[{self.sources[source].name}]" if source else ""
        return {key: key + suffix * (key in SEPARATE) for key in self.sources[source].study.evaluation.priors}

    def columns_of(self, source: int) -> list[int]:
        return [self.space.names.index(name) for name in self.names_in(source).values()]

    @cached_property
    def space(self) -> Space:
        priors: dict[str, Prior] = {}
        for index, source in enumerate(self.sources):
            priors |= {name: source.study.evaluation.priors[key] for key, name in self.names_in(index).items()}
        return Space(priors)

    @cached_property
    def pieces(self) -> list[Piece]:
        pieces: list[Piece] = []
        for index, source in enumerate(self.sources):
            standard = Space(source.study.evaluation.priors).standard(source.bank["point"].values)
            for name, evidence in source.evidence():
                stored = self.stored_emulators[len(pieces) :]
                emulator = (
                    stored[0]
                    if stored
                    else Emulator.learn(standard, evidence.summaries(source.bank), evidence.training_size)
                )
                walks = f"{DISCREPANCY}[{name}]" if pieces else DISCREPANCY
                columns = self.columns_of(index)
                pieces.append(
                    Piece(
                        name,
                        evidence,
                        index,
                        columns,
                        emulator,
                        walks if isinstance(evidence, Series) else None,
                    )
                )
        return pieces

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """Of every parameter, the discrepancies included."""
        half_normal = Prior(family="HalfNormal", parameters={"sigma": self.study.evaluation.discrepancy})
        return self.space.priors | {p.discrepancy_name: half_normal for p in self.pieces if p.discrepancy_name}


def other_evidence(problem: Problem, draws: pd.DataFrame) -> pd.DataFrame:
    """`z` is the miss in units of the evidence's error, the simulator's noise and the posterior's spread."""
    standard, rows = problem.space.standard(draws[problem.space.names].to_numpy(float)), []
    for piece in problem.pieces:
        if isinstance(seen := piece.evidence, Estimates):
            fitted = piece.emulator.predict(standard[:, piece.columns])
            spread = np.sqrt(seen.variances + piece.emulator.residuals.var(axis=0) + fitted.var(axis=0))
            columns = (
                seen.values,
                np.sqrt(seen.variances),
                fitted.mean(axis=0),
                (seen.values - fitted.mean(axis=0)) / spread,
            )
            rows += [(piece.name, *row) for row in zip(*columns, strict=True)]
    return pd.DataFrame(rows, columns=["evidence", "observed", "se", "fitted", "z"]).set_index("evidence").astype(float)
