"""The numbers behind a sensor paper: scores, loadings, tree, spots, and its three methods."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.linalg import orthogonal_procrustes
from scipy.special import fdtri

from ordomics.arrays import Floats, class_means
from ordomics.io.tsv import Cell, write_tsv
from ordomics.learn.confidence import Assessment, to_probabilities
from ordomics.learn.folds import Fold, TrainingSet
from ordomics.learn.recipe import Preset
from ordomics.learn.training import TrainingRun
from ordomics.report import recognition as files
from ordomics.report.recognition import METHODS, NETWORK_OUTPUTS
from ordomics.sensor.recognition.model import GasClassifier, choose_scaling
from ordomics.sensor.recognition.recognisers import Method, paper_methods, pooled_covariance
from ordomics.sensor.recognition.responses import ResponseScaler, SensitiveSpots
from ordomics.sensor.recognition.sensor_array import SensorArray

_MAX_AXES = 10
_MAX_LEAVES = 200

_OUTPUTS = ("expected", "output", "other_output", "error")


def write_array_tables(
    folder: Path, data: TrainingSet, model: GasClassifier, folds: list[Fold], baseline: float
) -> None:
    """All but the sensitive spots describe the model's own spots, as it scales them."""
    cells, array = model.scaled(data.X), model.array
    pca, loadings, pca_shares = principal_components(cells)
    axes, lda_shares = discriminants(cells, data.y)
    lda = (cells - cells.mean(axis=0)) @ axes
    pcs = [f"PC{n}" for n in range(1, len(pca_shares) + 1)]
    lds = [f"LD{n}" for n in range(1, len(lda_shares) + 1)]
    ld_axes = lds[:_MAX_AXES] if len(lds) > 1 else ["LD1", files.REST]
    plots = {"pca": (pcs[:_MAX_AXES], pca[:, :_MAX_AXES]), "lda": (ld_axes, lda[:, :_MAX_AXES])}
    if folds and not model.spots_:  # Spots that all the labels chose are not held out.
        plots["lda-held-out"] = ld_axes, held_out_scores(cells, data.y, lda[:, :_MAX_AXES], folds)
    ellipses: list[list[Cell]] = []
    for plot, (names, scores) in plots.items():
        rows = zip(data.samples, data.labels, *scores.T.tolist(), strict=True)
        write_tsv(folder / files.SCORES[plot], ["sample", "label", *names], rows)
        for number, label in enumerate(data.classes):
            ellipses.append([plot, label, *ellipse(scores[data.y == number, :2])])
    header = ["plot", "label", "x", "y", "semi_major", "semi_minor", "angle"]
    write_tsv(folder / files.ELLIPSES, header, ellipses)
    scree = [
        line
        for names, shares in ((pcs, pca_shares), (lds, lda_shares))
        for line in zip(names, shares.tolist(), shares.cumsum().tolist(), strict=True)
    ]
    write_tsv(folder / files.SCREE, ["axis", "share", "cumulative"], scree)
    spots = [array.spot_of[column] for column in model.columns_]
    lines = [
        [data.genes[column], array.spots[spot], array.dyes[spot], *own[:_MAX_AXES]]
        for column, spot, own in zip(model.columns_, spots, loadings.tolist(), strict=True)
    ]
    write_tsv(folder / files.LOADINGS, ["feature", "spot", "dye", *pcs[:_MAX_AXES]], lines)
    if model.preset:
        cells = ResponseScaler("magnitudes", array.channels).fit_transform(
            data.X[:, model.columns_]
        )
    write_dendrogram(folder, cells, data.samples, data.labels)
    responses = model.timing.sensors if model.timing else data.genes
    _write_sensitive_spots(folder, data._replace(X=data.X - baseline), array, responses)


def principal_components(cells: Floats) -> tuple[Floats, Floats, Floats]:
    """Scores, loadings and shares of variance, for two components at least."""
    centred = cells - cells.mean(axis=0)
    _, spreads, axes = np.linalg.svd(centred, full_matrices=False)
    loadings, shares = _upright(axes.T), spreads**2 / ((spreads**2).sum() or 1)
    size = max(min(len(cells) - 1, cells.shape[1]), 2)
    loadings, shares = np.pad(loadings, ((0, 0), (0, 1)))[:, :size], np.append(shares, 0)[:size]
    return centred @ loadings, loadings, shares


def discriminants(cells: Floats, y: np.ndarray) -> tuple[Floats, Floats]:
    """Fisher's axes as columns, and each one's share of the variance between the classes.

    A single axis is followed by the first principal component of what it leaves, for a plot.
    """
    variances, directions = np.linalg.eigh(pooled_covariance(cells, y))
    whitening = directions / np.sqrt(variances)
    white = (cells - cells.mean(axis=0)) @ whitening
    between = class_means(white, y) * np.sqrt(np.bincount(y))[:, None]
    spreads, turns = (each[: y.max()] for each in np.linalg.svd(between, full_matrices=False)[1:])
    if len(turns) == 1:
        rest = principal_components(white - white @ turns.T @ turns)[1][:, 0]
        turns = np.vstack((turns, rest * (cells.shape[1] > 1)))
    return _upright(whitening @ turns.T), spreads**2 / ((spreads**2).sum() or 1)


def ellipse(points: Floats) -> list[float]:
    """The centre, semi-axes and angle in degrees of the ellipse around 95% of a normal class.

    Its radius, in standard deviations, is the root of 2 F(0.95; 2, n - 1).
    """
    variances, directions = np.linalg.eigh(np.cov(points.T))
    minor, major = np.sqrt(np.maximum(variances, 0) * 2 * fdtri(2, len(points) - 1, 0.95))
    angle = np.degrees(np.arctan2(directions[1, 1], directions[0, 1])) % 180
    return [float(each) for each in (*points.mean(axis=0), major, minor, angle)]


def write_dendrogram(
    folder: Path, cells: Floats, samples: Sequence[str], labels: Sequence[str]
) -> None:
    """Ward's tree: first its leaves, then its merges, numbered as SciPy does."""
    leaves = np.argsort(labels, kind="stable")[:: -(-len(labels) // _MAX_LEAVES)]
    nodes: list[list[Cell]] = [[samples[leaf], labels[leaf], None, None, 0, 1] for leaf in leaves]
    for left, right, height, size in linkage(cells[leaves], "ward").tolist():
        nodes.append(["", "", int(left), int(right), height, int(size)])
    header = ["node", "sample", "label", "left", "right", "height", "size"]
    write_tsv(folder / files.DENDROGRAM, header, ([n, *node] for n, node in enumerate(nodes)))


def _upright(axes: Floats) -> Floats:
    """An axis has no sign of its own, so its largest weight is made positive."""
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
    return axes * np.where(largest < 0, -1, 1)


def held_out_scores(cells: Floats, y: np.ndarray, scores: Floats, folds: list[Fold]) -> Floats:
    """Each sample on axes that were found without it, turned to lie like those of ``scores``.

    They are only rotated. Any freer fit would give back ``scores`` itself where features are few.
    """
    placed = np.empty_like(scores)
    for train, held in folds:
        axes = discriminants(cells[train], y[train])[0][:, : scores.shape[1]]
        own, centre = (cells - cells[train].mean(axis=0)) @ axes, scores[train].mean(axis=0)
        rotation, _ = orthogonal_procrustes(own[train], scores[train] - centre)
        placed[held] = centre + own[held] @ rotation
    return placed


def usual_baseline(X: Floats) -> float:
    """The reading of no response: 1 in ratios such as I/I0, which come nearer to it than to 0."""
    cells = X[np.isfinite(X)]
    near_zero, near_one = (np.sum(np.abs(cells - each) < 0.1) for each in (0, 1))
    return float(near_one > near_zero and 0 < np.median(cells) < 2)


def _write_sensitive_spots(
    folder: Path, data: TrainingSet, array: SensorArray, responses: Sequence[str]
) -> None:
    """A response is a colour spot, or else one column of the table."""
    found = SensitiveSpots(array.channels).fit(ResponseScaler().fit_transform(data.X), data.y)
    spots = array.spot_of[:: array.channels]
    names = array.spots if len(spots) == len(array.spots) else responses
    rows = [
        [label, name, float(score), "yes" if is_kept else "no", array.dyes[spot]]
        for label, *own in zip(data.classes, found.scores_, found.templates_, strict=True)
        for name, spot, score, is_kept in zip(names, spots, *own, strict=True)
    ]
    write_tsv(folder / files.SENSITIVE_SPOTS, ["label", "spot", "score", "sensitive", "dye"], rows)


def compare_methods(
    folder: Path,
    training: TrainingRun,
    saved: dict[str, Any],
    channels: int,
    preset: Preset | None,
    seed: int,
) -> list[dict[str, Any]]:
    """Write the methods' scores below those of the ``saved`` model, and the networks' outputs."""
    data, scored, outputs = training.data, [], []

    def methods_for(train: np.ndarray) -> list[Method]:
        scaling = choose_scaling(data.X[train], data.y[train], seed)
        return paper_methods(scaling, channels, preset, seed, len(data.y))

    for number, name in enumerate(each.name for each in methods_for(training.folds[0][0])):
        test = partial(_held_out, data, methods_for, number, channels)
        scores, own = training.validator.out_of_fold(f"Testing {name}", test, training.folds)
        found = Assessment(
            to_probabilities(scores), np.zeros(len(scores)), np.full(len(scores), "")
        )
        calls, metrics = training.scores(found)
        is_network = not np.isnan(errors := own[:, -1]).any()
        scored.append(method_scores(name, metrics, errors if is_network else None))
        if is_network:
            lines = zip(data.samples, data.labels, calls.best_labels, *own.T.tolist(), strict=True)
            outputs += [[name, *line] for line in lines]
    header = ["method", "sample", "label", "best_label", *_OUTPUTS]
    write_tsv(folder / NETWORK_OUTPUTS, header, outputs)
    scores_of = ("method", "accuracy", "balanced_accuracy")
    errors_of = ("mean_error", "largest_error")
    rows = [
        [*map(each.get, scores_of), *each["interval"], *map(each.get, errors_of)]
        for each in (saved, *scored)
    ]
    write_tsv(folder / METHODS, [*scores_of, "low", "high", *errors_of], rows)
    return scored


def method_scores(
    name: str, metrics: dict[str, Any], errors: Floats | None = None
) -> dict[str, Any]:
    """A method's accuracies, and for networks the mean and largest error of their outputs."""
    return {
        "method": name,
        "accuracy": metrics["accuracy"],
        "balanced_accuracy": metrics["balanced_accuracy"],
        "interval": metrics["intervals"]["balanced_accuracy"],
        "mean_error": None if errors is None else float(errors.mean()),
        "largest_error": None if errors is None else float(errors.max()),
    }


def _held_out(
    data: TrainingSet,
    methods_for: Callable[[np.ndarray], list[Method]],
    number: int,
    channels: int,
    fold: Fold,
) -> tuple[Floats, Floats]:
    train, held = fold
    scaler, recogniser = methods_for(train)[number].fit(data.X[train], data.y[train], channels)
    cells, outputs = scaler.transform(data.X[held]), np.full((len(held), len(_OUTPUTS)), np.nan)
    if hasattr(recogniser, "outputs"):
        y = data.y[held]
        outputs = np.column_stack(
            (*recogniser.outputs(cells, y), recogniser.output_errors(cells, y))
        )
    return recogniser.scores(cells), outputs
