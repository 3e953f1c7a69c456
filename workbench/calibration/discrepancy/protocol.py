"""What every discrepancy provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from workbench.engine.priors import Prior


@dataclass(frozen=True)
class Gaussian:
    """The training data as normal observations of the summaries at `indices`."""

    indices: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    wave_error: float = 0.0
    walk: float = 0.0
    """A first estimate of the discrepancy, with no simulator."""


class Discrepancy(ABC):
    """Reality is the simulator's summaries, plus fixed errors, plus a walk whose size is fitted.

    With `training`, a method gives only the training summaries' part. Those come first.
    """

    prior: Prior
    """Of the walk's size."""

    @abstractmethod
    def covariances(self, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        """Of the fixed errors, and of a walk of size 1."""

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator, *, training: bool) -> tuple[np.ndarray, np.ndarray]:
        """Draws of the same two."""

    def future_pace(self, count: int, random: np.random.Generator) -> np.ndarray | None:
        """A column of draws of how much faster the future wanders than the past did, unless the pace is steady."""
        return None


class Waves(NamedTuple):
    """All that a discrepancy may know of a survey: when its waves are, and what the training ones found."""

    elapsed: np.ndarray
    shares: np.ndarray
    """Over (training wave, group, answer)."""
    n: np.ndarray
    sides: np.ndarray
    """Where each group stands, from -1/2 to 1/2."""


class SurveyDiscrepancy(Discrepancy):
    """It also sets the scale on which shares are summarised, and so how a sample's error looks there."""

    observed: Gaussian
    is_part_of_the_prior = False
    """Whether a society is meant to reach the waves only with its help."""

    @abstractmethod
    def summarise(self, shares: np.ndarray) -> np.ndarray:
        """From (run, wave, group, answer) to (run, summary)."""

    @abstractmethod
    def shares(self, summaries: np.ndarray) -> np.ndarray:
        """The reverse."""

    @abstractmethod
    def observed_anew(self, truth: np.ndarray, random: np.random.Generator) -> Gaussian:
        """The training waves as the survey would have found them, had these summaries been the truth."""

    @abstractmethod
    def surveyed_later(self, truth: np.ndarray, n: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The shares that samples of these sizes would find, for each row of true summaries of the later waves."""

    @abstractmethod
    def misfit(self, squared_errors: np.ndarray) -> float:
        """An emulator's errors in the observed summaries, as a multiple of the survey's own noise."""


class DiscrepancyForm(Protocol):
    """A kind of discrepancy with its sizes, which can be laid over any survey."""

    def over(self, waves: Waves) -> SurveyDiscrepancy: ...
