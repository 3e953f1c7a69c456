"""A polynomial stand-in for the simulator, with a record of how far it misses, and the likelihood built on it."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import linalg
from scipy.special import log_ndtr

from workbench.calibration.emulator.space import basis, polynomial_terms

_PENALTIES = np.geomspace(1e-3, 1e5, 17)
_PENALTY_PER_DEGREE = 4.0


@dataclass(frozen=True)
class Emulator:
    terms: np.ndarray
    coefficients: np.ndarray
    """By term and summary."""
    residuals: np.ndarray
    """Leave-one-out errors by run and summary: the simulator's noise plus the polynomial's misfit."""

    @classmethod
    def learn(cls, standard: np.ndarray, summaries: np.ndarray, training: int) -> "Emulator":
        """The first `training` summaries are learnt apart, so that held-out waves cannot affect them."""
        terms = polynomial_terms(standard.shape[1], len(standard))
        design, degrees = basis(standard, terms), (terms > 0).sum(axis=1)
        blocks = [_regress(design, degrees, block) for block in np.hsplit(summaries, [training]) if block.size]
        return cls(terms, *(np.hstack(parts) for parts in zip(*blocks, strict=True)))

    def predict(self, standard: np.ndarray) -> np.ndarray:
        return basis(standard, self.terms) @ self.coefficients

    def covariance(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.residuals[:, rows].T @ self.residuals[:, columns] / len(self.residuals)

    def to_dataset(self) -> xr.Dataset:
        return xr.Dataset(
            {
                "terms": (("term", "factor"), self.terms),
                "coefficients": (("term", "summary"), self.coefficients),
                "residuals": (("run", "summary"), self.residuals),
            }
        )

    @classmethod
    def from_dataset(cls, stored: xr.Dataset) -> "Emulator":
        return cls(stored["terms"].values, stored["coefficients"].values, stored["residuals"].values)


def _regress(design: np.ndarray, degrees: np.ndarray, summaries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge regression of each principal component, with the penalty that predicts it best left out.

    Components that are only noise are thus flattened. Fitted freely, their wiggles would pass for information
    about weakly identified settings.
    """
    mean = summaries.mean(axis=0)
    axes = np.linalg.svd(summaries - mean, full_matrices=False)[2]
    components = (summaries - mean) @ axes.T
    coefficients, residuals = np.zeros((design.shape[1], len(axes))), np.full_like(components, np.inf)
    for penalty in _PENALTIES:
        ridge = np.diag(penalty * _PENALTY_PER_DEGREE ** (degrees - 1.0) * (degrees > 0))
        solver = np.linalg.solve(design.T @ design + ridge, design.T)
        fitted = solver @ components
        errors = (components - design @ fitted) / (1 - np.einsum("ij,ji->i", design, solver))[:, None]
        better = (errors**2).sum(axis=0) < (residuals**2).sum(axis=0)
        coefficients[:, better], residuals[:, better] = fitted[:, better], errors[:, better]
    return coefficients @ axes + np.outer(degrees == 0, mean), residuals @ axes


class Likelihood:
    """One piece of evidence as a Gaussian: values ~ Normal(emulator, fixed + discrepancy² x walk).

    Both covariances are diagonalised together once, so each evaluation is a sum over independent terms.
    """

    bound: float | None = None

    def __init__(
        self,
        emulator: Emulator,
        indices: np.ndarray,
        values: np.ndarray,
        noise: np.ndarray,
        walk: np.ndarray,
    ) -> None:
        self.terms = emulator.terms
        fixed = noise + emulator.covariance(indices, indices)
        spectrum, self.rotation = linalg.eigh(walk, fixed)
        self.spectrum = np.maximum(spectrum, 0)
        self.values = values @ self.rotation
        self.coefficients = emulator.coefficients[:, indices] @ self.rotation

    def residuals(self, standard: np.ndarray) -> np.ndarray:
        return self.values - basis(standard, self.terms) @ self.coefficients

    def variances(self, discrepancy: np.ndarray) -> np.ndarray:
        return 1 + discrepancy[:, None] ** 2 * self.spectrum

    def at(self, standard: np.ndarray, discrepancy: np.ndarray) -> np.ndarray:
        """The log-likelihood, up to a constant, of each point with its own discrepancy."""
        variances = self.variances(discrepancy)
        return -(self.residuals(standard) ** 2 / variances + np.log(variances)).sum(axis=1) / 2

    def on_grid(self, standard: np.ndarray, discrepancies: np.ndarray) -> np.ndarray:
        """The same for each point (rows) at each discrepancy (columns)."""
        variances = self.variances(discrepancies)
        parts = [
            self.residuals(standard[at : at + 4096]) ** 2 @ (1 / variances.T) for at in range(0, len(standard), 4096)
        ]
        return -(np.concatenate(parts) + np.log(variances).sum(axis=1)) / 2


class Bounded(Likelihood):
    """One estimate, of which all that is known is that it lay within a bound of `values`: the chance of that."""

    bound: float
    """In units of the estimate's error, as the residuals are."""

    def __init__(self, emulator: Emulator, values: np.ndarray, variances: np.ndarray, bound: float) -> None:
        super().__init__(emulator, np.arange(1), values, np.diag(variances), np.zeros((1, 1)))
        self.bound = bound * abs(self.rotation.item())

    def at(self, standard: np.ndarray, discrepancy: np.ndarray) -> np.ndarray:
        miss = np.abs(self.residuals(standard)[:, 0])
        near, far = log_ndtr(self.bound - miss), log_ndtr(-self.bound - miss)
        return near + np.log(-np.expm1(far - near))

    def on_grid(self, standard: np.ndarray, discrepancies: np.ndarray) -> np.ndarray:
        return np.tile(self.at(standard, discrepancies)[:, None], len(discrepancies))
