"""Everything that a posterior is computed from: the priors, the banks and each piece of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import xarray as xr

from workbench.calibration.discrepancy.constants import DISCREPANCY
from workbench.calibration.emulator.bank import build_bank
from workbench.calibration.emulator.regression import Emulator, Likelihood
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.experiments import Experiment, Panel, Trial
from workbench.calibration.evidence.protocol import Evidence, Forecaster, Series
from workbench.calibration.evidence.survey import Survey, group_sizes
from workbench.engine.priors import Prior
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.worlds.base import opinions_of


@dataclass(frozen=True)
class Source:
    """A study, and the evidence that is read from one bank of its runs."""

    name: str
    study: Study
    evidence: dict[str, Evidence]
    """By name. Any that is over time comes first."""
    bank: xr.Dataset = field(default_factory=xr.Dataset)

    @classmethod
    def of(
        cls, name: str, subject: Series | Study, experiments: Sequence[Experiment] = (), *, sizes: bool = False
    ) -> "Source":
        """`subject` is a study where there are only experiments. `sizes` adds a survey's group sizes."""
        series = subject if isinstance(subject, Series) else None
        evidence: dict[str, Evidence] = {name: series} if series else {}
        if series and sizes:
            evidence["group sizes"] = group_sizes(series)
        for number, each in enumerate(experiments):
            label = f"{each.name}: {each.metric}" if each.name else f"experiment {number + 1}"
            evidence[f"{label} ({number + 1})" if label in evidence else label] = Trial(number, each)
        if series and (panel := Panel.of(series, len(experiments))):
            evidence[f"panel {len(experiments) + 1}"] = panel
        return cls(name, subject.study if isinstance(subject, Series) else subject, evidence)

    @property
    def readings(self) -> list[Evidence]:
        return list(self.evidence.values())

    @property
    def has_series(self) -> bool:
        return isinstance(self.readings[0], Series)

    @property
    def series(self) -> Series:
        if not isinstance(first := self.readings[0], Series):
            raise WorkbenchError(
                "This was fitted to experiments alone, so it has no history. See fit.other_evidence, "
                "fit.leave_one_out() and fit.predict(until)."
            )
        return first

    @property
    def is_a_survey(self) -> bool:
        return isinstance(self.readings[0], Survey)

    @property
    def experiments(self) -> list[Experiment]:
        return [each.experiment for each in self.readings if isinstance(each, Trial)]

    @cached_property
    def standard(self) -> np.ndarray:
        """The bank's points, as its emulators take them."""
        return Space(self.study.evaluation.priors).standard(self.bank["point"].values)

    def with_series(self, series: Series) -> "Source":
        return Source.of(self.name, series, self.experiments, sizes="group sizes" in self.evidence)

    def with_bank(self, bank: xr.Dataset | None = None) -> "Source":
        """By default, the one in the cache, which is run if need be."""
        bank = build_bank(self.study, self.readings) if bank is None else bank
        return replace(self, evidence={name: each.beside(bank) for name, each in self.evidence.items()}, bank=bank)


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

    @cached_property
    def smoother(self) -> Forecaster:
        assert isinstance(self.evidence, Series)
        return Forecaster(self.evidence, self.emulator, self.likelihood, past=True)


@dataclass(eq=False)
class Problem:
    """The first source is the main one, and the first piece its history if it has one."""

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
        own = self.sources[source]
        separate = of_the_topic(own.study) if source and own.is_a_survey else ()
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
            for name, evidence in source.evidence.items():
                if len(pieces) < len(self.stored_emulators):
                    emulator = self.stored_emulators[len(pieces)]
                else:
                    emulator = Emulator.learn(source.standard, evidence.summaries(source.bank), evidence.training_size)
                discrepancy = f"{DISCREPANCY}[{name}]" if pieces else DISCREPANCY
                has_discrepancy = evidence.discrepancy is not None
                pieces.append(
                    Piece(
                        name,
                        evidence,
                        index,
                        self.columns_of(index),
                        emulator,
                        discrepancy if has_discrepancy else None,
                    )
                )
        return pieces

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """Of every parameter, the discrepancies included."""
        walks = {piece.discrepancy_name: piece.evidence.discrepancy for piece in self.pieces}
        return self.space.priors | {str(name): each.prior for name, each in walks.items() if each is not None}


def of_the_topic(study: Study) -> list[str]:
    """The settings that are fitted anew for each history."""
    return [key for key, mechanism in opinions_of(study).mechanisms.items() if mechanism.is_of_the_topic]
