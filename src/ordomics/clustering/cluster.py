"""`cluster`, as users call it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.classify.networks.som import Units
from ordomics.classify.scaling import SampleScaler
from ordomics.clustering import wording
from ordomics.clustering.grouping import grow_tree, principal_scores
from ordomics.clustering.result import Clustering, write_clusters
from ordomics.clustering.structure import best_count, judge_cuts
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix
from ordomics.options import whole_number
from ordomics.prepare.labelled import Samples, read_samples, split_options
from ordomics.report.clustering.documents import write_clustering_report
from ordomics.report.clustering.record import Record
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run, take_options

MIN_SAMPLES = 6
MAX_SAMPLES = 2000  # A hundred trees are grown, each on all pairs of samples.
MAX_CLUSTERS = 30


def cluster(
    data: Any,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    clusters: int | None = None,
    top_variable: int = 1000,
    **options: Any,
) -> Clustering:
    """Group samples on a self-organising map, without the use of labels.

    Args:
        data: A path, DataFrame, array or AnnData, as for `read_matrix`.
        labels: Known classes, to compare with the clusters afterwards.
        label_column: The column or sample annotation that holds them.
        clusters: How many to make. By default the data decide, and the answer may be one.
        top_variable: Use so many genes, those of highest variance.
        **options: Those of `read_matrix`, and ``normalize``, ``out``, ``seed`` and so on, as for
            `mine`.

    Raises:
        InputError: A file cannot be used, or the samples are too few or all alike.
        LimitError: There are over 2,000 samples.
        OptionError: An option is out of range.
    """
    asked = None if clusters is None else _checked_count(clusters)
    top_variable = whole_number("top_variable", top_variable, 2)
    job = Run("cluster", **take_options(options, JobOptions.__annotations__))
    settings = options | {"label_column": label_column, "clusters": asked}
    with job:
        with job.stage("read"):
            samples = read_samples(
                data, *split_options(options), labels=labels, label_column=label_column
            )
            _check_size(samples.matrix, asked)
        with job.stage("cluster"), threadpool_limits(1):
            scaler = SampleScaler(normalize=samples.normalize)
            values = scaler.fit_transform(samples.matrix.values.T)
            n_genes = min(top_variable, _count_varying(values))
            record = _analyse(samples, *principal_scores(values, n_genes), asked, job)
        has_gaps = not np.isfinite(samples.matrix.values).all()
        scaling = scaler.describe("samples", may_have_gaps=has_gaps)
        run = job.describe(settings | {"top_variable": top_variable}, samples.sources) | {
            "n_samples": len(record.samples),
            "n_genes": n_genes,
            "n_clusters": record.n_clusters,
            "structure": record.structure,
            "adjusted_rand": record.adjusted_rand,
            "summary": wording.summary(record, is_asked=bool(asked)),
            "notes": [*samples.notes, scaling],
            "methods": wording.methods(record, scaling, n_genes, is_asked=bool(asked)),
        }
        write_clusters(job.files, record)
        if job.wants_report:
            write_clustering_report(job.files / REPORT, record, run)
        return job.publish(Clustering, run)


def _checked_count(clusters: Any) -> int:
    count = whole_number("clusters", clusters, 2)
    if count > MAX_CLUSTERS:
        raise OptionError(f"--clusters must be at most {MAX_CLUSTERS}, not {count}.")
    return count


def _check_size(matrix: Matrix, asked: int | None) -> None:
    n_samples = len(matrix.columns)
    has = f"{matrix.source.path if matrix.source else 'the matrix'} has {n_samples:,}"
    turn = "If it has one sample a row, give --samples-in-rows."
    if n_samples < MIN_SAMPLES:
        raise InputError(f"clustering needs at least {MIN_SAMPLES} samples, and {has}. {turn}")
    if n_samples > MAX_SAMPLES:
        raise LimitError(
            f"clustering takes at most {MAX_SAMPLES:,} samples, and {has}. {turn} Otherwise "
            "cluster a part of them, or use SelfOrganizingMap in Python."
        )
    if asked and asked >= n_samples:
        raise InputError(
            f"--clusters {asked} needs more samples than that, and {has}. Ask for fewer."
        )


def _count_varying(values: Floats) -> int:
    count = int(np.count_nonzero(np.ptp(values, axis=0)))
    if count < 2:
        raise InputError(
            "fewer than two genes differ between the samples, which is too few to map them. "
            "Check the matrix with ordomics inspect."
        )
    return count


def _analyse(
    samples: Samples, scores: Floats, explained: Floats, asked: int | None, job: Run
) -> Record:
    tree = grow_tree(scores)
    if asked and asked > tree.n_occupied:
        raise InputError(
            f"the samples lie in only {tree.n_occupied} units of the map, too few for "
            f"--clusters {asked}. Ask for fewer."
        )
    cuts = judge_cuts(scores, tree, asked, job.seed, job.progress)
    clusters = tree.cut(asked or best_count(cuts))
    labels = None if samples.labels is None else list(samples.labels.values)
    return Record(
        samples=list(samples.matrix.columns),
        labels=labels,
        units=tree.units.tolist(),
        clusters=clusters.tolist(),
        scores=scores[:, :2].tolist(),
        explained=explained.tolist(),
        shape=tree.som.shape_.tolist(),
        positions=tree.som.positions_.tolist(),
        u_matrix=tree.som.u_matrix_.tolist(),
        merges=tree.merges.tolist(),
        cuts=cuts,
        adjusted_rand=_agreement(labels or [], clusters),
    )


def _agreement(labels: Sequence[str], clusters: Units) -> float | None:
    """None where the index is empty of meaning: it would give one label in one cluster a 1."""
    known = [position for position, label in enumerate(labels) if label]
    names = [labels[position] for position in known]
    if not 1 < len(set(names)) < len(names):
        return None
    return float(adjusted_rand_score(names, clusters[known]))
