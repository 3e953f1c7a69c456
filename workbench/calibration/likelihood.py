"""One piece of evidence as a Gaussian: values ~ Normal(emulator, fixed + discrepancy² x walk)."""

import numpy as np
from scipy import linalg

from workbench.calibration.emulator import Emulator
from workbench.calibration.space import basis


class Likelihood:
    """Both covariances are diagonalised together once, so each evaluation is a sum over independent terms."""

    def __init__(
        self,
        emulator: Emulator,
        indices: np.ndarray,
        values: np.ndarray,
        noise: np.ndarray,
        walk: np.ndarray | None,
    ) -> None:
        self.terms, self.has_walk = emulator.terms, walk is not None
        fixed = noise + emulator.covariance(indices, indices)
        spectrum, self.rotation = linalg.eigh(np.zeros_like(fixed) if walk is None else walk, fixed)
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
