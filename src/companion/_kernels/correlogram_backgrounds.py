"""The backgrounds of many correlograms, under every model and for every window at once."""

from collections.abc import Sequence

import numpy as np

from companion.reference.connectivity import FLAT_VARIANCE, LAGS, TAIL_TIME_CONSTANT, Window


class BackgroundModels:
    """`reference.connectivity.predict_background` for fixed `covariances` and `windows`.

    On the scale y = 2 √(count + 1/4) the noise is the same for every pair, so each regression is
    a linear map of y that is computed once. Let Q be the inverse of covariance + identity.
    Leaving out a window equals fitting a free coefficient to each of its lags. With X holding
    those indicators and the tail, and S = (Xᵀ Q X + prior precision)⁻¹, the coefficients are
    S Xᵀ Q y, and the log likelihood exceeds that of all lags by (yᵀ Q X S Xᵀ Q y + log det S) / 2.
    """

    def __init__(self, covariances: np.ndarray, windows: Sequence[Window]) -> None:
        identity = np.eye(len(LAGS))
        precisions = np.linalg.inv(covariances + identity)
        self.whitening = _narrow(np.linalg.cholesky(precisions).mT)  # [model, lag, lag]
        self.log_determinants = _narrow(np.linalg.slogdet(precisions)[1])
        projections = []
        predictors = []
        log_volumes = []
        variance_factors = []
        for first, last in windows:
            indicators = identity[(first <= LAGS) & (last >= LAGS)]
            tail = (last < LAGS) * np.exp((last + 1 - LAGS) / TAIL_TIME_CONSTANT)
            design = np.vstack([indicators, tail])  # Xᵀ
            information = design @ precisions @ design.T
            information[:, -1, -1] += 1 / FLAT_VARIANCE
            errors = np.linalg.inv(information)  # S
            projections.append(np.linalg.cholesky(errors).mT @ design @ precisions)
            predictors.append((indicators - errors[:, :-1] @ design @ precisions) / 2)
            log_volumes.append(np.linalg.slogdet(errors)[1] - np.log(FLAT_VARIANCE))
            variance_factors.append(errors[:, :-1, :-1].sum(axis=(1, 2)) / len(indicators) - 1)
        # Every output is the sum of squares of a block of rows of `operators` @ y.
        blocks = projections + predictors
        self.operators = _narrow(np.concatenate(blocks, axis=1))  # [model, row, lag]
        row_counts = [block.shape[1] for block in blocks]
        self.block_sums = np.eye(len(blocks), dtype=np.float32).repeat(row_counts, axis=1)
        self.log_volumes = _narrow(np.transpose(log_volumes))  # [model, window]
        self.variance_factors = _narrow(np.transpose(variance_factors))  # [model, window]

    def compute_log_likelihoods(self, counts: np.ndarray) -> np.ndarray:
        """Log marginal likelihoods [model, pair] of all lags of `counts` [pair, lag]."""
        y = _narrow(2 * np.sqrt(counts.T + 1 / 4))
        residuals = (matrix @ y for matrix in self.whitening)
        squares = np.array([np.einsum("lp,lp->p", residual, residual) for residual in residuals])
        return (self.log_determinants[:, None] - squares) / 2

    def predict_windows(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log marginal likelihoods of the lags outside each window, and expected counts inside
        it, both [model, window, pair], for `counts` [pair, lag]."""
        y = _narrow(2 * np.sqrt(counts.T + 1 / 4))
        sums = np.array([self.block_sums @ np.square(matrix @ y) for matrix in self.operators])
        explained, totals = np.split(sums, 2, axis=1)
        gains = (explained + self.log_volumes[..., None]) / 2
        return self.compute_log_likelihoods(counts)[:, None] + gains, totals

    def average_predictions(
        self, log_posteriors: np.ndarray, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance [window, pair] of `reference.connectivity.predict_window_count`,
        from unnormalised `log_posteriors` and `totals`, both [model, window, pair]."""
        weights = compute_softmax(log_posteriors)
        expected = np.einsum("mwp,mwp->wp", weights, totals)
        variances = totals * self.variance_factors[..., None] + (totals - expected) ** 2
        return expected, np.einsum("mwp,mwp->wp", weights, variances)


def compute_softmax(logs: np.ndarray) -> np.ndarray:
    """exp(`logs`), normalised along the first axis."""
    # The floor avoids subnormal floats, which are slow.
    weights = np.exp(np.maximum(logs - logs.max(axis=0), -50))
    weights /= weights.sum(axis=0)
    return weights


def _narrow(values: np.ndarray) -> np.ndarray:
    """`values` as contiguous float32, which halves the time. Subnormal results become 0."""
    return np.where(abs(values) < 1e-15, 0, values).astype(np.float32, order="C")
