"""The p-values that are stored with each bicluster."""

import math

import numpy as np

from ordomics.arrays import Floats
from ordomics.opsm.kernels.found import Followers, Found
from ordomics.opsm.kernels.ranks import rank_rows
from ordomics.opsm.null.model import NullModel
from ordomics.opsm.null.ties import restore_ties
from ordomics.opsm.null.uniform import log_uniform_bound
from ordomics.opsm.settings import Steps


class Scorer:
    def __init__(self, values: Floats, steps: Steps) -> None:
        """``values`` still have their missing cells."""
        self.evidence, self.n_disguised = restore_ties(values)
        self.null = NullModel(self.evidence, mirror=steps.mirror)
        self._shape, self._mirror = (len(values), values.shape[1]), steps.mirror
        # Broken or disguised ties and filled cells make rows follow an order, but do not count.
        self._witnesses = None
        if steps.ties == "break" or steps.missing == "zero" or self.n_disguised:
            ranks = rank_rows(self.evidence, min_gap=steps.min_gap, mirror=steps.mirror)
            self._witnesses = Followers(ranks, mirror=steps.mirror)

    def log10_p(self, found: Found) -> Floats:
        # The fitted model never gives less than the uniform one, which is far quicker.
        hopeful = np.flatnonzero(self.log10_p_uniform(found) < 0)
        log10_p, tested = np.zeros(found.size), found.take(hopeful)
        if self._witnesses:
            tested = self._witnesses.counted(tested)
        log10_p[hopeful] = _capped_log10(self.null.log_bound(tested))
        return log10_p

    def log10_p_uniform(self, found: Found) -> Floats:
        return _capped_log10(log_uniform_bound(found, self._shape, mirror=self._mirror))


def _capped_log10(log_bound: Floats) -> Floats:
    return np.minimum(log_bound / math.log(10), 0.0)
