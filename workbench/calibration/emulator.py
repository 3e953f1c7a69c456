"""A polynomial stand-in for the simulator, with an honest record of how far it misses."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from workbench.calibration.space import basis, polynomial_terms

_RIDGE = 1e-3


@dataclass(frozen=True)
class Emulator:
    terms: np.ndarray
    coefficients: np.ndarray
    """By term and summary."""
    residuals: np.ndarray
    """Leave-one-out errors by run and summary: the simulator's noise plus the polynomial's misfit."""

    @classmethod
    def learn(cls, standard: np.ndarray, summaries: np.ndarray) -> "Emulator":
        """Each summary is regressed alone, so a held-out wave cannot affect a training one."""
        terms = polynomial_terms(standard.shape[1], len(standard))
        design = basis(standard, terms)
        solver = np.linalg.solve(design.T @ design + _RIDGE * np.diag(terms.any(axis=1)), design.T)
        coefficients, leverage = solver @ summaries, np.einsum("ij,ji->i", design, solver)
        return cls(terms, coefficients, (summaries - design @ coefficients) / (1 - leverage)[:, None])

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
