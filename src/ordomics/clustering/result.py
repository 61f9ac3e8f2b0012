"""The result of `cluster`."""

from __future__ import annotations

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from ordomics.clustering.tree import significant_cuts
from ordomics.errors import InputError
from ordomics.io.tsv import write_tsv
from ordomics.report import clustering as figures
from ordomics.report.style import Spec
from ordomics.results.clusters import SampleClusters
from ordomics.results.records import ClusteringRecord
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

TABLE = "clusters.tsv"
DETAILS = "clustering.json"


def write_clusters(folder: Path, found: SampleClusters) -> None:
    columns = _columns(found)
    write_tsv(folder / TABLE, list(columns), zip(*columns.values(), strict=True))
    (folder / DETAILS).write_text(json.dumps(asdict(found)), encoding="utf-8")


def _columns(found: SampleClusters) -> dict[str, list[Any]]:
    width = found.shape[1]
    columns: dict[str, list[Any]] = {
        "sample": found.samples,
        "unit": [unit + 1 for unit in found.units],
        "unit_row": [unit // width + 1 for unit in found.units],
        "unit_col": [unit % width + 1 for unit in found.units],
        "cluster": found.clusters,
    }
    return columns if found.labels is None else columns | {"label": found.labels}


def _figure(spec: Spec) -> go.Figure:
    import plotly.graph_objects as go

    return go.Figure(spec)


class Clustering(Result):
    """The result of `cluster`: each sample's unit of the map, and its cluster.

    The ``plot`` methods return Plotly figures.

    Attributes
    ----------
    folder : Path
        The result folder, which holds ``clusters.tsv``.
    run : dict
        The content of ``run.json``. It has ``n_clusters``, the ``summary``, the ``methods``, the
        ``structure`` ("none", "weak", "moderate" or "clear"), the ``outliers``, and the agreement
        with the labels, ``adjusted_rand``.

    Examples
    --------
    >>> import numpy as np, ordomics
    >>> noise = np.random.default_rng(0).normal(size=(40, 12))
    >>> result = ordomics.cluster(noise, report=False)
    >>> result.run["n_clusters"], result.run["structure"]
    (1, 'none')
    """

    record: ClusteringRecord

    def __len__(self) -> int:
        return self.record.n_samples

    def __repr__(self) -> str:
        return f"<Clustering: {self.record.summary[0]}>"

    def _repr_html_(self) -> str:
        return figures.summary_html(self._found, self.record)

    def to_frame(self) -> pd.DataFrame:
        """The table of ``clusters.tsv``: each sample's unit, cluster and label."""
        import pandas as pd

        return pd.DataFrame(_columns(self._found))

    def plot(self) -> go.Figure:
        """Draw the hit map: each sample in its unit."""
        return _figure(figures.hit_map(self._found))

    def plot_u_matrix(self) -> go.Figure:
        """Draw the map, with each unit shaded by its distance from its neighbours."""
        return _figure(figures.u_matrix(self._found))

    def plot_pca(self) -> go.Figure:
        """Draw the samples on their first two principal components."""
        return _figure(figures.pca(self._found))

    def plot_dendrogram(self) -> go.Figure:
        """Draw the tree that was cut, above the samples' labels."""
        return _figure(figures.dendrogram(self._found))

    def plot_silhouettes(self) -> go.Figure:
        """Draw the evidence for each number of clusters."""
        return _figure(figures.silhouettes(self._found, significant_cuts(self._found.cuts)))

    def figures(self) -> dict[str, go.Figure]:
        """All the report's figures, by the names of their files."""
        panels = figures.panels(self._found, significant_cuts(self._found.cuts))
        drawn = {name: _figure(panel) for name, panel in panels.items()}
        drawn["dendrogram"].update_layout(width=figures.tree_width(self._found))
        return drawn

    @cached_property
    def _found(self) -> SampleClusters:
        path = self._file(DETAILS)
        try:
            return msgspec.convert(json.loads(path.read_bytes()), SampleClusters)
        except ValueError:
            raise InputError(f"{path} is damaged. Copy its result folder again.") from None
