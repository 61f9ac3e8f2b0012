"""The results of calibrating, and of predicting with a calibration."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordomics.io.tsv import write_tsv
from ordomics.learn.result import METRICS, MODEL, PREDICTIONS
from ordomics.prepare.labelled import Samples, named_column
from ordomics.report.concentration import calibration_panels, write_calibration_report
from ordomics.report.page import paragraphs_html
from ordomics.results.concentrations import (
    CURVES,
    REPLICATES,
    CurvePoint,
    LevelEstimates,
    ReplicateSummary,
    read_curves,
    read_estimates,
    replicates_of,
    write_estimates,
)
from ordomics.results.folder import Folder
from ordomics.results.records import ConcentrationRecord
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


class Concentrations(Result):
    """The result of `predict_sensor` with a calibration: each sample's estimate and interval.

    Attributes
    ----------
    metrics : dict or None
        The content of ``metrics.json``, if the table gave true levels.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``, with the ``summary``, the ``notes`` and the ``methods``.

    Examples
    --------
    >>> import ordomics, pandas as pd
    >>> table = pd.DataFrame({"ppm": [0, 1, 2, 3, 4], "signal": [0.1, 2.0, 4.1, 5.9, 8.0]})
    >>> model = ordomics.calibrate_sensor(table, target="ppm", report=False)
    >>> found = ordomics.predict_sensor(model, pd.DataFrame({"signal": [5.0, 20]}), report=False)
    >>> found.to_frame()["status"].tolist()
    ['accepted', 'above_range']
    """

    record: ConcentrationRecord

    def __repr__(self) -> str:
        return "\n".join(self.record.summary)

    def _repr_html_(self) -> str:
        return paragraphs_html(*self.record.summary, *self.record.notes)

    @cached_property
    def metrics(self) -> dict[str, Any] | None:
        """The content of ``metrics.json``, if true levels were known."""
        if METRICS not in self.record.files:
            return None
        return json.loads(self._file(METRICS).read_text(encoding="utf-8"))

    def to_frame(self) -> pd.DataFrame:
        """The table of ``predictions.tsv``, with one sample a row."""
        import pandas as pd

        return pd.DataFrame(self._estimates.columns())

    def figures(self) -> dict[str, go.Figure]:
        """Draw the figures of the report, each under a name that suits a file."""
        import plotly.graph_objects as go

        panels = calibration_panels(self._estimates, self._curves, self.metrics)
        return {panel.name: go.Figure(panel.spec) for panel in panels}

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        write_calibration_report(
            path, self.record, self._estimates, self._curves, self.metrics, self.folder
        )

    @cached_property
    def _estimates(self) -> LevelEstimates:
        return read_estimates(self._file(PREDICTIONS), self.record.targets)

    @cached_property
    def _curves(self) -> list[CurvePoint]:
        return read_curves(self._file(CURVES)) if CURVES in self.record.files else []


class Calibration(Concentrations):
    """The result of `calibrate_sensor`: a model, with the standards' held-out estimates.

    `predict_sensor` takes it as it is.

    Attributes
    ----------
    model_path : Path
        The file ``model.ordomics``, which is all that predicting needs.
    metrics : dict
        The content of ``metrics.json``. Under ``targets``, each has its cross-validated ``r2``,
        ``mae`` and ``coverage``, and ``lod`` and ``loq`` if there were blanks.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``, with the ``summary``, the ``notes`` and the ``methods``.

    Examples
    --------
    >>> import ordomics, pandas as pd
    >>> table = pd.DataFrame({"ppm": [0, 1, 2, 3, 4], "signal": [0.1, 2.0, 4.1, 5.9, 8.0]})
    >>> result = ordomics.calibrate_sensor(table, target="ppm", report=False)
    >>> result.metrics["targets"]["ppm"]["equation"]
    'signal = 0.08 + 1.97 * ppm'
    """

    @property
    def model_path(self) -> Path:
        """The file ``model.ordomics``."""
        return self._file(MODEL)


def write_tables(
    folder: Path,
    estimates: LevelEstimates,
    metrics: dict[str, Any] | None,
    table: Samples,
) -> None:
    """Replicates share a name, or on a plate the name that its map gives their wells."""
    write_estimates(folder / PREDICTIONS, estimates)
    present, mapped = set(estimates.samples), named_column(table.annotations, "sample")
    # The reader numbers the later uses of a name.
    stems = (each.rpartition("#")[0] for each in estimates.samples)
    names = [
        stem if stem in present else own for stem, own in zip(stems, estimates.samples, strict=True)
    ]
    names = [given or own for given, own in zip(mapped or names, names, strict=True)]
    write_tsv(folder / REPLICATES, ReplicateSummary._fields, replicates_of(estimates, names))
    if metrics is not None:
        (folder / METRICS).write_text(json.dumps(metrics, indent=2), encoding="utf-8")
