"""The results of training and predicting."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ordomics.classify.model_file import read_model, write_model
from ordomics.classify.trained import Trained
from ordomics.errors import InputError
from ordomics.io.tsv import write_tsv
from ordomics.report.classification import figure, summary_html
from ordomics.results.calls import Calls
from ordomics.results.result import Result

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

MODEL = "model.ordomics"
METRICS = "metrics.json"
PREDICTIONS = "predictions.tsv"
EVIDENCE = "evidence.ordomics"


def prediction_columns(calls: Calls, truth: Sequence[str] | None) -> dict[str, Sequence[Any]]:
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


def write_evidence(folder: Path, evidence: dict[str, Any]) -> None:
    """``evidence`` has the arguments of the report's figures."""
    write_model(folder / EVIDENCE, evidence)
    if evidence["calls"] is not None:
        columns = prediction_columns(evidence["calls"], evidence["truth"])
        write_tsv(folder / PREDICTIONS, list(columns), zip(*columns.values(), strict=True))
    if evidence["metrics"] is not None:
        (folder / METRICS).write_text(json.dumps(evidence["metrics"], indent=2), encoding="utf-8")


class Predictions(Result):
    """A call for each sample."""

    def __repr__(self) -> str:
        return "\n".join(self.run["summary"])

    def _repr_html_(self) -> str:
        return summary_html(self.run, self._evidence["calls"], self.metrics)

    @property
    def metrics(self) -> dict[str, Any] | None:
        """The content of ``metrics.json``, if labels were known."""
        return self._evidence["metrics"]

    def to_frame(self) -> pd.DataFrame:
        """As in ``predictions.tsv``."""
        import pandas as pd

        if self._evidence["calls"] is None:
            raise InputError("the model was not evaluated, so it has no calls. Give --folds 5.")
        return pd.DataFrame(prediction_columns(self._evidence["calls"], self._evidence["truth"]))

    def plot(self, name: str = "map") -> go.Figure:
        """One of the report's figures, such as "map", "confusion", "roc" or "calibration"."""
        return figure(name, **self._evidence)

    @cached_property
    def _evidence(self) -> dict[str, Any]:
        return read_model(self._file(EVIDENCE))


class Training(Predictions):
    """A model, with its out-of-fold calls. `predict` takes it as it is."""

    @property
    def model_path(self) -> Path:
        return self._file(MODEL)

    @cached_property
    def model(self) -> Trained:
        return read_model(self.model_path)
