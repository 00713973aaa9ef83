"""An extended Kalman filter whose state is made of named blocks, which come and go."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from ...core.geometry import Array
from .planar import Indices

Keys = Sequence[Hashable]
_NORMAL = NormalDist()
_JITTER, _JOLT_TIME = 0.02, 1.0
"""By how many metres the robot's pose may be misjudged between two frames, and their most seconds apart."""
_FAR = 9.0
"""Standard deviations that stand for infinity."""


class Jolt:
    """Holds back a large correction until the next frame agrees, as stereo now and then misplaces a whole surface."""

    def __init__(self) -> None:
        self._time, self._size = -math.inf, 0.0

    def is_believed(self, time: float, innovation: Array, std: Array) -> bool:
        """``std`` is that of the measurement alone."""
        is_small = (np.abs(innovation) < 2.0 * std + _JITTER).all()
        size = float(np.linalg.norm(innovation))
        is_repeated = time - self._time < _JOLT_TIME and abs(size - self._size) < np.linalg.norm(2.0 * std) + _JITTER
        self._time, self._size = time, size
        return bool(is_small or is_repeated)


class Kalman:
    """Every Jacobian has a column for each state of the blocks in ``keys``, in their order."""

    def __init__(self) -> None:
        self.mean, self._covariance = np.zeros(0), np.zeros((0, 0))
        self._blocks: dict[Hashable, Indices] = {}

    def __getitem__(self, key: Hashable) -> Array:
        return self.mean[self._blocks[key]]

    def __setitem__(self, key: Hashable, value: ArrayLike) -> None:
        self.mean[self._blocks[key]] = value

    def index(self, keys: Keys) -> Indices:
        return np.concatenate([self._blocks[key] for key in keys])

    def covariance(self, keys: Keys, jacobian: Array | None = None) -> Array:
        index = self.index(keys)
        block = self._covariance[index[:, None], index]
        return block if jacobian is None else jacobian @ block @ jacobian.T

    def add(self, key: Hashable, value: ArrayLike, std: ArrayLike = 0.0) -> None:
        """A new block, independent of the rest."""
        value = np.atleast_1d(value)
        old, new = len(self.mean), len(self.mean) + len(value)
        self._blocks[key] = np.arange(old, new)
        grown = np.zeros((new, new))
        grown[:old, :old] = self._covariance
        self.mean, self._covariance = np.append(self.mean, value), grown
        self.loosen(key, std)

    def remove(self, key: Hashable) -> None:
        gone = self._blocks.pop(key)
        keep = np.delete(np.arange(len(self.mean)), gone)
        self.mean, self._covariance = self.mean[keep], self._covariance[keep][:, keep]
        self._blocks = {name: index - len(gone) * (index[0] > gone[0]) for name, index in self._blocks.items()}

    def loosen(self, key: Hashable, std: ArrayLike) -> None:
        """Adds independent noise to each state of a block, or a covariance matrix to the whole."""
        index = self._blocks[key]
        if np.ndim(std) == 2:
            self._covariance[index[:, None], index] += np.asarray(std)
        else:
            self._covariance[index, index] += np.square(std)

    def derive(self, targets: Keys, keys: Keys, jacobian: Array) -> None:
        """Makes the errors of ``targets`` a linear function of those of ``keys``, which may include them."""
        target, source = self.index(targets), self.index(keys)
        rows = jacobian @ self._covariance[source]
        rows[:, target] = rows[:, source] @ jacobian.T
        self._covariance[target] = rows
        self._covariance[:, target] = rows.T

    @contextmanager
    def holding(self, key: Hashable, part: slice) -> Iterator[None]:
        """Updates allow for the doubt about a part of a block, and leave that part as it is: a Schmidt filter."""
        index = self._blocks[key][part]
        mean, covariance = self.mean[index], self._covariance[index[:, None], index]
        yield
        self.mean[index], self._covariance[index[:, None], index] = mean, covariance

    def surprise(self, keys: Keys, jacobian: Array, innovation: Array, noise: Array) -> float:
        """The squared Mahalanobis distance of a measurement whose covariance is ``noise``."""
        return float(innovation @ np.linalg.solve(self.covariance(keys, jacobian) + noise, innovation))

    def update(self, keys: Keys, jacobian: Array, innovation: Array, noise: Array) -> None:
        index = self.index(keys)
        cross = jacobian @ self._covariance[index]
        whitened = np.linalg.inv(np.linalg.cholesky(cross[:, index] @ jacobian.T + noise))
        gain = whitened @ cross
        self.mean += (whitened @ innovation) @ gain
        self._covariance -= gain.T @ gain

    def refine(self, keys: Keys, jacobian: Array, innovation: Array, std: Array) -> None:
        """Updates by independent measurements whose errors repeat from frame to frame, as those of depth do.

        Averaging cannot remove such errors, so a measurement is skipped if what it measures is known twice as well.
        """
        useful = np.diag(self.covariance(keys, jacobian)) > np.square(std / 2)
        if useful.any():
            self.update(keys, jacobian[useful], innovation[useful], np.diag(np.square(std[useful])))

    def confine(self, keys: Keys, row: Array, low: float, high: float, std: float) -> None:
        """Takes in that a measurement's innovation lies between two bounds, which are known to ``std``.

        The estimate becomes the Gaussian with the truncated one's mean and variance. An estimate that is within the
        bounds already stays as it is, so that seeing the same bounds again and again makes it no surer.
        """
        index = self.index(keys)
        cross = row @ self._covariance[index]
        variance = float(cross[index] @ row)
        if min(-low, high) + std > 1.7 * math.sqrt(variance):
            return
        spread = math.sqrt(variance + std**2)
        a, b = max((low - std / 2) / spread, -_FAR), min((high + std / 2) / spread, _FAR)
        chance = _NORMAL.cdf(b) - _NORMAL.cdf(a)
        if chance > 1e-9:
            shift = (_NORMAL.pdf(a) - _NORMAL.pdf(b)) / chance
            shrink = shift**2 + (b * _NORMAL.pdf(b) - a * _NORMAL.pdf(a)) / chance
            self.mean += cross * (shift / spread)
            self._covariance -= np.outer(cross, cross * (shrink / spread**2))
