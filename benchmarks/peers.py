"""What a user would run in place of a command: ``python -m benchmarks.peers NAME ANSWER ARG...``.

Each imports only what it needs, since its whole process is timed. It returns the rows that
``commands.py`` compares with the command's, or none where the methods differ.
"""

import csv
import sys
from collections.abc import Iterable, Set
from pathlib import Path
from typing import Any

Rows = Iterable[Iterable[object]]


def _table(path: str) -> Any:
    import pandas as pd

    return pd.read_csv(path, sep="," if ".csv" in path else "\t", index_col=0)


def _samples(path: str) -> Any:
    """Samples in rows. Raw values get logs."""
    import numpy as np

    table = _table(path).T
    return np.log2(table.clip(lower=10)) if np.nanmax(table) > 100 else table


def pandas(path: str) -> Rows:
    _table(path)
    return []


def anndata(path: str) -> Rows:
    from anndata import read_h5ad

    read_h5ad(path)
    return []


def fastica(path: str) -> Rows:
    from sklearn.decomposition import FastICA

    samples = _samples(path)
    FastICA(min(20, len(samples) - 1), random_state=0).fit(samples.T)
    return []


def logistic(path: str, labels: str | None = None) -> Rows:
    """Five folds and a last fit, with nothing tuned. A sensor's table holds its own labels."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    X = _samples(path) if labels else _table(path).filter(regex="^(?!meta_)")
    y = _table(labels)["label"][X.index] if labels else X.pop("label")
    imputer = SimpleImputer(keep_empty_features=True)
    model = make_pipeline(imputer, StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(shuffle=True, random_state=0)
    calls = cross_val_predict(model, X.to_numpy(), y, cv=folds)
    model.fit(X.to_numpy(), y)
    return zip(X.index, calls, strict=True)


def ward(path: str) -> Rows:
    """One tree, whose cuts are not tested."""
    from scipy.cluster.hierarchy import linkage

    samples = _samples(path)
    linkage(samples[samples.var().nlargest(1000).index], "ward")
    return []


def four_parameters(path: str, target: str) -> Rows:
    from scipy.optimize import curve_fit

    signal = _table(path).reset_index().set_index(target).iloc[:, 0]
    start = signal.min(), signal.max(), signal.index.to_series().median(), 1
    curve_fit(lambda x, a, d, c, b: d + (a - d) / (1 + (x / c) ** b), signal.index, signal, start)
    return []


def extra_trees(path: str, target: str) -> Rows:
    from sklearn.ensemble import ExtraTreesRegressor
    from sklearn.model_selection import cross_val_predict

    y = (X := _table(path)).pop(target)
    cross_val_predict(model := ExtraTreesRegressor(random_state=0), X, y)
    model.fit(X, y)
    return []


def load_goatools(obo: object, gaf: object, background: Set[str] = frozenset()) -> Any:
    """A gene goes by its name in ``background``, or without that by its symbol."""
    from goatools.anno.gaf_reader import GafReader
    from goatools.go_enrichment import GOEnrichmentStudy
    from goatools.obo_parser import GODag

    ontology = GODag(str(obo), optional_attrs={"relationship"})
    terms_of: dict[str, set[str]] = {}
    for row in GafReader(str(gaf)).associations:
        is_dropped = "NOT" in row.Qualifier or row.Evidence_Code == "ND"
        if not (is_dropped or row.DB_Type.endswith("complex")) and row.GO_ID in ontology:
            names = row.DB_Synonym & background if background else [row.DB_Symbol]
            for name in names:
                terms_of.setdefault(name, set()).add(row.GO_ID)
    return GOEnrichmentStudy(
        list(terms_of), terms_of, ontology, relationships={"part_of"}, methods=["fdr_bh"]
    )


def goatools(genes: str, background: str, obo: str, gaf: str) -> Rows:
    own, known = (set(Path(each).read_text().split()) for each in (genes, background))
    records = load_goatools(obo, gaf, known).run_study(own)
    return [(e.GO, e.study_count) for e in records if e.p_fdr_bh <= 0.05 and e.enrichment == "e"]


if __name__ == "__main__":
    name, answer, *arguments = sys.argv[1:]
    with Path(answer).open("w", newline="") as file:
        csv.writer(file).writerows(globals()[name](*arguments))
