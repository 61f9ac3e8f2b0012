"""`cluster`: read the samples, cluster them, and say what was found."""

from collections import Counter
from collections.abc import Sequence
from math import comb, floor
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.classify.networks.kohonen import Units, u_matrix
from ordomics.clustering.noise import (
    MIN_GENES,
    clip_spikes,
    equalise_noise,
    find_outliers,
    gene_levels,
    has_levels,
    remove_level_trend,
)
from ordomics.clustering.result import Clustering, write_clusters
from ordomics.clustering.tree import (
    ALPHA,
    MAX_TRIED,
    N_CLOUDS,
    best_count,
    close_alternatives,
    evaluate_cuts,
    grow_tree,
    most_variable,
    principal_scores,
    significant_cuts,
    structure,
)
from ordomics.errors import InputError, LimitError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.learn.scaling import SampleScaler
from ordomics.notes import Note
from ordomics.options import option, whole_number, with_shared_options
from ordomics.prepare.labelled import Samples, read_samples
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress
from ordomics.report.clustering import write_clustering_report
from ordomics.report.page import counted
from ordomics.results.clusters import SampleClusters
from ordomics.results.folder import Folder
from ordomics.results.records import ClusteringRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run
from ordomics.version import __version__

MIN_SAMPLES = 6
MAX_SAMPLES = 2000  # A hundred trees are grown, each on all pairs of samples.
MAX_CLUSTERS = 30

_SEPARATION = {
    "weak": "They are weakly separated, so their number and borders are uncertain",
    "moderate": "They are moderately separated",
    "clear": "They are clearly separated",
}


@with_shared_options
def cluster(
    data: MatrixLike,
    *,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    clusters: int | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int = 1000,
    samples_in_rows: bool = False,
    sheet: str | None = None,
    id_map: IdMapLike | None = None,
    encoding: str | None = None,
    ignore_columns: Sequence[str] = (),
    decimal: str | None = None,
    header: bool | None = None,
    ids: bool | None = None,
    layer: str | None = None,
    columns: Sequence[str] = (),
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Clustering:
    """Group samples on a self-organising map, without the use of labels.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        A matrix with genes in rows, in any form that `read_matrix` takes.
    labels : path, Series, mapping or sequence, optional
        Known classes. They are only compared with the clusters afterwards.
    label_column : str, optional
        The column or sample annotation that holds the known classes.
    clusters : int, optional
        How many clusters to make, from 2 to 30. By default the data decide, and the answer may
        be one.
    top_variable : int
        Use this many genes, those of highest variance.

    Returns
    -------
    Clustering
        Each sample's cluster, and the evidence that the clusters are real.

    Raises
    ------
    InputError
        A file cannot be used, or the samples are too few or all alike.
    LimitError
        There are over 2,000 samples.
    OptionError
        An option is out of range.

    Examples
    --------
    >>> import numpy as np, ordomics
    >>> values = np.random.default_rng(0).normal(size=(40, 30))
    >>> values[:20, 18:] += 5
    >>> result = ordomics.cluster(values, report=False)
    >>> result.to_frame()["cluster"].value_counts().to_dict()
    {1: 18, 2: 12}
    """
    asked = None if clusters is None else _checked_count(clusters)
    top_variable = whole_number("top_variable", top_variable, 2)
    reading = ReadOptions.among(locals())
    preparation = Preparation(normalize, samples, average_by)
    with Run("cluster", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            cohort = read_samples(
                data, reading, preparation, labels=labels, label_column=label_column
            )
            _check_size(cohort.matrix, asked)
        with run.stage("cluster"), threadpool_limits(1):
            scaler = SampleScaler(normalize=normalize)
            values = scaler.fit_transform(cohort.matrix.values.T)
            n_genes = min(top_variable, _count_varying(values))
            if has_trend := scaler.centres_ and has_levels(values, levels := gene_levels(values)):
                values = remove_level_trend(values, levels)
            found = _find_clusters(cohort, most_variable(values, n_genes), asked, run)
        has_gaps = not np.isfinite(cohort.matrix.values).all()
        scaling = scaler.describe("samples", may_have_gaps=has_gaps)
        scaling += " Each sample's trend along the genes' levels was removed." * has_trend
        options = {"label_column": label_column, "clusters": asked} | preparation.given()
        options |= {"top_variable": top_variable} | reading.given()
        record = ClusteringRecord(
            **run.describe(options, cohort.sources),
            n_samples=len(found.samples),
            n_genes=n_genes,
            n_clusters=found.n_clusters,
            structure=structure(found.chosen),
            adjusted_rand=found.adjusted_rand,
            outliers=found.outliers,
            summary=summary(found, is_asked=bool(asked)),
            notes=[*cohort.notes, Note("scaling", scaling)],
            methods=_methods(found, scaling, n_genes, is_asked=bool(asked)),
        )
        write_clusters(run.files, found)
        if run.wants_report:
            significant = significant_cuts(found.cuts)
            write_clustering_report(run.files / REPORT, found, significant, ALPHA, record)
        return run.publish(Clustering, record)


def _checked_count(clusters: Any) -> int:
    count = whole_number("clusters", clusters, 2)
    if count > MAX_CLUSTERS:
        raise OptionError(f"{option('clusters')} must be at most {MAX_CLUSTERS}, not {count}.")
    return count


def _check_size(matrix: Matrix, asked: int | None) -> None:
    n_samples = len(matrix.columns)
    has = f"{matrix.source.path if matrix.source else 'the matrix'} has {n_samples:,}"
    turn = f"If it has one sample a row, give {option('samples_in_rows', True)}."
    if n_samples < MIN_SAMPLES:
        raise InputError(f"clustering needs at least {MIN_SAMPLES} samples, and {has}. {turn}")
    if n_samples > MAX_SAMPLES:
        raise LimitError(
            f"clustering takes at most {MAX_SAMPLES:,} samples, and {has}. {turn} Otherwise "
            "cluster a part of them, or use SelfOrganizingMap in Python."
        )
    if asked and asked >= n_samples:
        raise InputError(
            f"{option('clusters', asked)} needs more samples than that, and {has}. Ask for fewer."
        )


def _count_varying(values: Floats) -> int:
    count = int(np.count_nonzero(np.ptp(values, axis=0)))
    if count < 2:
        raise InputError(
            "fewer than two genes differ between the samples, which is too few to map them. "
            "Check the matrix with ordomics inspect."
        )
    return count


def _find_clusters(samples: Samples, values: Floats, asked: int | None, run: Run) -> SampleClusters:
    scores, explained = principal_scores(equalise_noise(clip_spikes(values)))
    tree = grow_tree(scores)
    if asked and asked > tree.n_occupied:
        raise InputError(
            f"the samples lie in only {tree.n_occupied} units of the map, too few for "
            f"{option('clusters', asked)}. Ask for fewer."
        )
    cuts = evaluate_cuts(scores, tree, asked, run.seed, run.progress)
    clusters = tree.cut(asked or best_count(cuts))
    outliers = find_outliers(values)
    labels = None if samples.labels is None else list(samples.labels.values)
    return SampleClusters(
        samples=list(samples.matrix.columns),
        labels=labels,
        units=tree.units.tolist(),
        clusters=clusters.tolist(),
        scores=scores[:, :2].tolist(),
        explained=explained.tolist(),
        shape=list(tree.shape),
        positions=tree.positions.tolist(),
        u_matrix=u_matrix(tree.weights, tree.positions).tolist(),
        merges=tree.merges.tolist(),
        cuts=cuts,
        adjusted_rand=_adjusted_rand(labels or [], clusters),
        outliers=[samples.matrix.columns[each] for each in outliers],
    )


def _adjusted_rand(labels: Sequence[str], clusters: Units) -> float | None:
    """The index is None where it means nothing: one label in one cluster would score 1."""
    known = [position for position, label in enumerate(labels) if label]
    names = [labels[position] for position in known]
    if not 1 < len(set(names)) < len(names):
        return None
    # To import scikit-learn for this would double the time of most runs.
    both, first, second = (
        sum(comb(size, 2) for size in Counter(each).values())
        for each in (zip(names, clusters[known], strict=True), names, clusters[known])
    )
    n_pairs = comb(len(names), 2)
    return 2 * (n_pairs * both - first * second) / (n_pairs * (first + second) - 2 * first * second)


def summary(found: SampleClusters, *, is_asked: bool) -> list[str]:
    """The sentences that open the report. ``is_asked`` says that the user set the number."""
    return [*_verdict(found, is_asked), *_cautions(found, is_asked), *_agreement(found)]


def _verdict(found: SampleClusters, is_asked: bool) -> list[str]:
    cut, samples = found.chosen, counted(len(found.samples), "sample")
    if cut is None:
        return [
            f"No clear structure: the {samples} are left as one cluster.",
            f"No cut into up to {found.cuts[-1].n_clusters} clusters is better than cuts of data "
            f"that have none (smallest p = {min(each.p for each in found.cuts):.2f}). Small or "
            f"faint groups can be missed; {option('clusters')} cuts the tree all the same.",
        ]
    figures = (
        f"mean silhouette {_rounded_down(cut.silhouette)}, where data without clusters give "
        f"{cut.cloud_low:.2f} to {cut.cloud_high:.2f}; p = {cut.p:.2f}"
    )
    separation = _SEPARATION.get(structure(cut), "The data give no clear evidence for them")
    return [
        f"{samples} in {cut.n_clusters} clusters, "
        f"{'as asked for' if is_asked else 'a number chosen from the data'}.",
        f"{separation} ({figures}).",
    ]


def _cautions(found: SampleClusters, is_asked: bool) -> list[str]:
    lines = []
    if found.outliers:
        lines.append(
            f"{counted(len(found.outliers), 'outlier')}, far from every other sample and no "
            f"evidence of groups: {listed(found.outliers)}."
        )
    if not is_asked and found.n_clusters == MAX_TRIED:
        lines.append(f"No more than {MAX_TRIED} were tried; {option('clusters')} asks for more.")
    if not is_asked and found.chosen and (others := close_alternatives(found.cuts, found.chosen)):
        lines.append(f"Other numbers of clusters fit about as well: {', '.join(map(str, others))}.")
    if n_tiny := sum(size < 3 for size in found.sizes):
        lines.append(f"Clusters of only one or two samples: {n_tiny}.")
    return lines


def _agreement(found: SampleClusters) -> list[str]:
    if found.labels is None:
        return []
    if found.adjusted_rand is None:
        return ["Agreement needs two or more labels, and two samples that share one."]
    return [
        f"Agreement with the labels of {counted(sum(map(bool, found.labels)), 'sample')}: "
        f"adjusted Rand index {_rounded_down(found.adjusted_rand)} (0 is chance, 1 is perfect)."
    ]


def _methods(found: SampleClusters, scaling: str, n_genes: int, *, is_asked: bool) -> str:
    choice = (
        f"The tree was cut into {found.n_clusters} clusters, a number set by the user."
        if is_asked
        else f"Of the cuts with p up to {ALPHA}, that with the highest silhouette was "
        "taken; without one, the samples were left as one cluster."
    )
    rows, columns = found.shape
    equalised = ", scaled to give each sample the same noise," if n_genes >= MIN_GENES else ""
    return (
        f"Samples were clustered with ordomics {__version__}, without the use of labels. {scaling} "
        "Each gene's extremes were clipped to two standard deviations beyond its other values. "
        f"The {counted(n_genes, 'gene')} of highest variance were centred{equalised} and "
        "reduced to "
        f"{counted(len(found.explained), 'principal component')} ({sum(found.explained):.0%} of "
        f"their variance). A hexagonal self-organising map of {rows} by {columns} units was "
        "trained on these by batch updates, and the samples of its units were merged by Ward's "
        "linkage. The mean silhouette of each cut, on the components, was compared with those of "
        f"{N_CLOUDS} single Gaussian clouds of the same variances, mapped and cut in the same way, "
        "as was that on the axes through the clusters' centres. A cut also had to beat the clouds "
        "with each silhouette capped at the mean of the next cluster. "
        f"p, which cannot be under {1 / (N_CLOUDS + 1):.2f}, was corrected for both spaces and the "
        f"{counted(len(found.cuts), 'cut')} tried. {choice}"
    )


def _rounded_down(score: float) -> str:
    """A score is rounded down, so that only a perfect one reads as 1.

    >>> _rounded_down(0.999), _rounded_down(0.29)
    ('0.99', '0.29')
    """
    return f"{floor(round(score * 100, 9)) / 100:.2f}"
