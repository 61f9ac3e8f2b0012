"""The results of training and predicting, and the tables in their folders."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordomics.errors import InputError
from ordomics.io.tsv import write_tsv
from ordomics.learn.model_file import TrainedModel, read_model
from ordomics.options import option
from ordomics.report.classification import all_figures, figure, summary_html
from ordomics.report.recognition import ARRAY_TABLES, array_figures
from ordomics.results.archive import open_archive, write_archive
from ordomics.results.calls import Calls, Evidence
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

MODEL = "model.ordomics"
METRICS = "metrics.json"
PREDICTIONS = "predictions.tsv"
EVIDENCE = "evidence.ordomics"


class Predictions(Result):
    """The result of `predict` and `predict_sensor`: a call for each sample.

    Attributes
    ----------
    metrics : dict or None
        The content of ``metrics.json``, if labels were known.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``, with the ``summary``, the ``notes`` and the ``methods``.

    Examples
    --------
    >>> import ordomics
    >>> genes = [[1, 2, 1, 8, 9, 8], [9, 8, 7, 2, 1, 3]]
    >>> model = ordomics.train(genes, list("aaabbb"), model="pnn", folds=0, report=False)
    >>> calls = ordomics.predict(model, [[2, 9], [8, 2]], labels=["a", "b"], report=False)
    >>> calls.to_frame()["best_label"].tolist(), calls.metrics["accuracy"]
    (['a', 'b'], 1.0)
    """

    def __repr__(self) -> str:
        return "\n".join(self.record.summary)

    def _repr_html_(self) -> str:
        return summary_html(self.record, self._evidence.calls, self.metrics)

    @property
    def metrics(self) -> dict[str, Any] | None:
        """The content of ``metrics.json``, if labels were known."""
        return self._evidence.metrics

    def to_frame(self) -> pd.DataFrame:
        """The calls as a table.

        Returns
        -------
        DataFrame
            One sample a row, with the columns of ``predictions.tsv``.

        Raises
        ------
        InputError
            The model was trained without folds, so it has no calls.
        """
        import pandas as pd

        if self._evidence.calls is None:
            raise InputError(
                f"the model was not evaluated, so it has no calls. Give {option('folds', 5)}."
            )
        return pd.DataFrame(_prediction_columns(self._evidence.calls, self._evidence.truth))

    def plot(self, name: str = "map") -> go.Figure:
        """One of the report's figures.

        Parameters
        ----------
        name : str
            'map', 'confusion', 'roc', 'calibration', 'permutations', 'panels', 'curves', 'sweep',
            'drivers', 'rules' or 'firings'.

        Returns
        -------
        plotly.graph_objects.Figure

        Raises
        ------
        OptionError
            This result has no such figure. The message names those that it has.
        """
        return figure(name, self._evidence)

    def figures(self) -> dict[str, go.Figure]:
        """All the report's figures, by the names of their files."""
        return all_figures(self._evidence)

    @cached_property
    def _evidence(self) -> Evidence:
        return open_archive(self._file(EVIDENCE)).read(Evidence)


class Training(Predictions):
    """The result of `train` and `train_sensor`: a model, with its out-of-fold calls.

    `predict` and `predict_sensor` take it as it is.

    Attributes
    ----------
    model_path : Path
        The file ``model.ordomics``, which is all that predicting needs.
    metrics : dict or None
        The cross-validated scores, as in ``metrics.json``. None if `folds` was 0.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``, with the ``summary``, the ``notes`` and the ``methods``.

    Examples
    --------
    >>> import ordomics
    >>> genes = [[1, 2, 1, 8, 9, 8], [9, 8, 7, 2, 1, 3]]
    >>> result = ordomics.train(genes, list("aaabbb"), model="pnn", folds=3, report=False)
    >>> result.metrics["confusion"], result.model_path.name
    ([[3, 0], [0, 3]], 'model.ordomics')
    """

    @property
    def model_path(self) -> Path:
        """The file ``model.ordomics``."""
        return self._file(MODEL)

    @cached_property
    def model(self) -> TrainedModel:
        """The content of the model file, such as its ``genes`` and its ``threshold``."""
        return read_model(self.model_path)

    def figures(self) -> dict[str, go.Figure]:
        """All the report's figures, by the names of their files."""
        tables = {name: self._file(name) for name in ARRAY_TABLES if name in self.record.files}
        return super().figures() | array_figures(self._evidence, tables)


def write_evidence(folder: Path, evidence: Evidence) -> None:
    """Write the calls and their scores, and all that the figures are drawn from."""
    write_archive(folder / EVIDENCE, evidence)
    if evidence.calls is not None:
        columns = _prediction_columns(evidence.calls, evidence.truth)
        write_tsv(folder / PREDICTIONS, list(columns), zip(*columns.values(), strict=True))
    if evidence.metrics is not None:
        (folder / METRICS).write_text(json.dumps(evidence.metrics, indent=2), encoding="utf-8")


def _prediction_columns(calls: Calls, truth: Sequence[str] | None) -> dict[str, Sequence[Any]]:
    pairs = zip(calls.best_labels, calls.statuses, strict=True)
    return {
        "sample": calls.samples,
        "status": calls.statuses,
        "call": [label if status == "accepted" else "" for label, status in pairs],
        "best_label": calls.best_labels,
        "confidence": calls.confidences.tolist(),
        **{f"p_{name}": calls.probabilities[:, n].tolist() for n, name in enumerate(calls.classes)},
        **({} if truth is None else {"label": truth}),
        "novelty": calls.novelty.tolist(),
        "remark": calls.remarks,
    }
