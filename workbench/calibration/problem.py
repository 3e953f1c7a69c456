"""Everything that a posterior is computed from: the priors, the banks and each piece of evidence."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xarray as xr

from workbench.calibration.bank import build_bank
from workbench.calibration.constants import ALIGNMENT, COHORT_WEIGHT, DISCREPANCY, PERSONA_GROWTH
from workbench.calibration.emulator import Emulator, Likelihood
from workbench.calibration.evidence import Estimates, Experiment, Panel
from workbench.calibration.observed import Figures
from workbench.calibration.space import Space
from workbench.calibration.survey import group_sizes
from workbench.calibration.target import Forecaster, Target
from workbench.engine.priors import Prior
from workbench.engine.study import Study

SEPARATE = ("model.drift", "model.persona_gain", COHORT_WEIGHT, ALIGNMENT, PERSONA_GROWTH)
"""What belongs to a topic rather than to people, and so is fitted anew for each history."""


@dataclass(frozen=True)
class Source:
    """One target with its study, its bank, and the further evidence read from that bank."""

    name: str
    target: Target
    bank: xr.Dataset = field(default_factory=xr.Dataset)
    experiments: tuple[Experiment, ...] = ()
    group_sizes: bool = False

    @property
    def readings(self) -> list[Experiment | Panel]:
        return [*self.experiments, *filter(None, [Panel.of(self.target)])]

    @property
    def figures(self) -> Figures | None:
        return self.target if isinstance(self.target, Figures) else None

    @cached_property
    def standard(self) -> np.ndarray:
        """The bank's points, as its emulators take them."""
        return Space(self.study.evaluation.priors).standard(self.bank["point"].values)

    def with_bank(self, bank: xr.Dataset | None = None) -> "Source":
        """By default, the one in the cache, which is run if need be."""
        bank = build_bank(self.study, self.readings, self.figures) if bank is None else bank
        return replace(self, target=self.target.beside(bank), bank=bank)

    def evidence(self) -> list[tuple[str, Target | Estimates]]:
        named: list[tuple[str, Target | Estimates]] = [(self.name, self.target)]
        if self.group_sizes:
            named.append(("group sizes", group_sizes(self.target)))
        for index, reading in enumerate(self.readings):
            name = f"{type(reading).__name__.lower()} {index + 1}"
            if isinstance(reading, Experiment) and reading.name:
                name = f"{reading.name}: {reading.metric}"
            named.append((name, Estimates(f"reading_{index}", *reading.observed())))
        return named

    @property
    def study(self) -> Study:
        return self.target.study


@dataclass(frozen=True)
class Piece:
    """One piece of evidence, with the columns of the parameter vector that its emulator reads."""

    name: str
    evidence: Target | Estimates
    source: int
    columns: list[int]
    emulator: Emulator
    discrepancy_name: str | None

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.evidence.likelihood(self.emulator)

    @cached_property
    def forecaster(self) -> Forecaster:
        assert isinstance(self.evidence, Target)
        return Forecaster(self.evidence, self.emulator, self.likelihood)

    @cached_property
    def smoother(self) -> Forecaster:
        assert isinstance(self.evidence, Target)
        return Forecaster(self.evidence, self.emulator, self.likelihood, past=True)


@dataclass(eq=False)
class Problem:
    """The first source is the main one, and the first piece its target."""

    sources: list[Source]
    stored_emulators: list[Emulator] = field(default_factory=list)

    @property
    def study(self) -> Study:
        return self.sources[0].study

    @property
    def target(self) -> Target:
        return self.sources[0].target

    def names_in(self, source: int) -> dict[str, str]:
        """The parameter's name for each fitted setting of one source."""
        own = self.sources[source]
        separate = SEPARATE if source and own.figures is None else ()
        return {key: f"{key}[{own.name}]" if key in separate else key for key in own.study.evaluation.priors}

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
            for name, evidence in source.evidence():
                if len(pieces) < len(self.stored_emulators):
                    emulator = self.stored_emulators[len(pieces)]
                else:
                    emulator = Emulator.learn(source.standard, evidence.summaries(source.bank), evidence.training_size)
                discrepancy = f"{DISCREPANCY}[{name}]" if pieces else DISCREPANCY
                wanders = isinstance(evidence, Target)
                pieces.append(
                    Piece(name, evidence, index, self.columns_of(index), emulator, discrepancy if wanders else None)
                )
        return pieces

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """Of every parameter, the discrepancies included."""
        targets = {p.discrepancy_name: p.evidence for p in self.pieces if isinstance(p.evidence, Target)}
        return self.space.priors | {str(name): target.discrepancy_prior for name, target in targets.items()}
