"""A polynomial stand-in for the simulator, with an honest record of how far it misses."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.calibration.space import basis, polynomial_terms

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
