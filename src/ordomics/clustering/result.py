"""The result of `cluster`."""

from __future__ import annotations

import json
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordomics.errors import InputError
from ordomics.io.tsv import write_tsv
from ordomics.report.clustering import panels
from ordomics.report.clustering.documents import summary_html
from ordomics.report.clustering.record import Cut, Record
from ordomics.report.style import Spec
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

TABLE = "clusters.tsv"
RECORD = "clustering.json"


def write_clusters(folder: Path, record: Record) -> None:
    columns = _columns(record)
    write_tsv(folder / TABLE, list(columns), zip(*columns.values(), strict=True))
    (folder / RECORD).write_text(json.dumps(asdict(record)), encoding="utf-8")


def _columns(record: Record) -> dict[str, list[Any]]:
    width = record.shape[1]
    columns: dict[str, list[Any]] = {
        "sample": record.samples,
        "unit": [unit + 1 for unit in record.units],
        "unit_row": [unit // width + 1 for unit in record.units],
        "unit_col": [unit % width + 1 for unit in record.units],
        "cluster": record.clusters,
    }
    return columns if record.labels is None else columns | {"label": record.labels}


def _figure(spec: Spec) -> go.Figure:
    import plotly.graph_objects as go

    return go.Figure(spec)


class Clustering(Result):
    """Each sample's unit and cluster. ``run`` has ``structure`` and ``adjusted_rand``."""

    def __len__(self) -> int:
        return self.run["n_samples"]

    def __repr__(self) -> str:
        return f"<Clustering: {self.run['summary'][0]}>"

    def _repr_html_(self) -> str:
        return summary_html(self._record, self.run)

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(_columns(self._record))

    def plot(self) -> go.Figure:
        """The hit map: each sample in its unit."""
        return _figure(panels.hit_map(self._record))

    def plot_u_matrix(self) -> go.Figure:
        return _figure(panels.u_matrix(self._record))

    def plot_pca(self) -> go.Figure:
        return _figure(panels.pca(self._record))

    def plot_dendrogram(self) -> go.Figure:
        return _figure(panels.dendrogram(self._record))

    def plot_silhouettes(self) -> go.Figure:
        """The evidence for each number of clusters."""
        return _figure(panels.silhouettes(self._record))

    @cached_property
    def _record(self) -> Record:
        path = self._file(RECORD)
        try:
            fields = json.loads(path.read_bytes())
            return Record(**fields | {"cuts": [Cut(**each) for each in fields["cuts"]]})
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{path} is damaged. Copy its result folder again.") from None
