"""`score`: apply the biclusters of a result to another matrix."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from ordomics.arrays import is_sparse
from ordomics.biclusters.result import Biclusters
from ordomics.biclusters.score import preservation
from ordomics.biclusters.score.matching import Match, match_genes
from ordomics.biclusters.score.result import Scores
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike, load_matrix
from ordomics.io.samples import SamplesLike
from ordomics.notes import Note
from ordomics.options import with_shared_options
from ordomics.prepare.counts import has_dropouts
from ordomics.prepare.filled import without_fillings
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.prepare.steps import prepare, steps_taken
from ordomics.progress import Progress, map_on_threads
from ordomics.report.cohort import write_cohort_report
from ordomics.report.drawn_matrix import name_of
from ordomics.report.page import counted
from ordomics.results.bicluster import Bicluster
from ordomics.results.folder import Folder
from ordomics.results.preservation import PRESERVATION, Preservation, write_preservation
from ordomics.results.records import ScoresRecord
from ordomics.results.result import REPORT, Result, load_result
from ordomics.results.run import Run
from ordomics.results.traits import MAX_Q, ScoredSamples
from ordomics.scores import eigengenes, ranks
from ordomics.scores.cohort import cohort_tests
from ordomics.scores.limits import limit_notes
from ordomics.scores.tables import write_sample_tables
from ordomics.stats import q_values, shortened
from ordomics.study.options import Choices, Headings, StudyOptions
from ordomics.study.study import Study
from ordomics.version import __version__

_MIN_GENES = 3
_MIN_SHARE = 1 / 3
_ENOUGH_GENES = 10
_TOO_FEW_SAMPLES = (
    f"Eigengenes, traits and preservation need {preservation.MIN_SAMPLES} samples, so there are "
    "only the scores, which rest on one sample each."
)


@with_shared_options
def score(
    result: Biclusters | Folder,
    data: MatrixLike,
    *,
    subject: str | None = None,
    block_by: Headings | None = None,
    survival: Sequence[str] | None = None,
    only: Choices | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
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
) -> Scores:
    """Score the samples of another matrix, and test whether the biclusters hold there.

    Genes are matched by id, or by symbol if that finds more. Each eigengene is tested against the
    samples' annotations and survival, and each bicluster's coherence against that of random
    gene sets.

    Parameters
    ----------
    result : Biclusters or path
        A result of `discover`, or its folder. Of `mine` and `deep`, the best 100 are scored.
    data : path, DataFrame, array, AnnData or Matrix
        The new matrix, with genes in rows. Give all its genes, since scores are ranks among them.
    id_map : path, DataFrame or mapping, optional
        Probe ids and their gene ids, for the new matrix, for the result, or for both.

    Returns
    -------
    Scores
        The scores, the eigengenes, their tests against traits, and the biclusters' preservation.

    Raises
    ------
    InputError
        The result has no biclusters, the matrix has none of their genes, or a file cannot be used.
    OptionError
        An option is out of range.

    Examples
    --------
    >>> import numpy as np, ordomics
    >>> first, second = np.random.default_rng(0).normal(size=(2, 200, 20))
    >>> first[:15], second[:15] = np.sort(first[:15]), np.sort(second[:15])
    >>> table = score(ordomics.discover(first), second).preservation()
    >>> table["preserved"].tolist()
    [True]
    """
    preparation = Preparation(normalize, samples, average_by, uses_annotations=True)
    reading, described = ReadOptions.among(locals()), StudyOptions.among(locals())
    found = _open(result)
    biclusters, old = found.scored, found.matrix
    with Run("score", out, force, report, threads, seed, progress) as run:
        if run.folder.resolve() == found.folder:
            raise InputError(f"{found.folder} holds the biclusters. Write the scores elsewhere.")
        with run.stage("read"):
            headings, unmapped = described.headings, replace(reading, id_map=None)
            aside = headings if samples is None else []
            raw = load_matrix(data, unmapped, keep_sparse=True, annotation_names=aside)
            match = match_genes(old, biclusters, without_fillings(raw), id_map)
            matrix, sources = prepare(
                match.matrix, preparation, headings=headings, only=described.chosen
            )
            study = Study(matrix, described, are_cells=has_dropouts(matrix.data))
            study.check_numbers()
        with run.stage("scores"):
            signs = match.signs(biclusters) * _is_measured(matrix)[:, None]
            rows = [_count(each, own) for each, own in zip(biclusters, signs.T, strict=True)]
            signs[:, [bool(row.reason) for row in rows]] = 0
            # Standardising two or three samples would make any trifle a large difference.
            is_cohort = matrix.shape[1] >= preservation.MIN_SAMPLES
            own = eigengenes.Eigengenes.of(matrix.data, signs * is_cohort)
            write_sample_tables(run.files, matrix, biclusters, signs, own)
            levels = own.levels
            limits = limit_notes(matrix.data) if is_cohort else []
        with run.stage("traits"):
            tests = cohort_tests(biclusters if is_cohort else [], levels, study)
            tests.write(run.files, matrix)
        with run.stage("preservation"):
            rows = _test_preservation(run, matrix, _symbols(old, match), signs, rows)
            excess = preservation.min_excess(matrix.data)
            rows = [row._replace(preserved=preservation.is_preserved(row, excess)) for row in rows]
            write_preservation(run.files / PRESERVATION, rows)

        methods = [
            *steps_taken(raw, matrix),
            f"With ordomics {__version__}, we applied {counted(len(rows), 'bicluster')} to "
            f"{counted(matrix.shape[1], 'sample')}, matching genes by {match.by}.",
            ranks.METHODS,
            *([eigengenes.METHODS, *limits] if is_cohort else []),
            *([preservation.METHODS] if any(row.p for row in rows) else []),
            *tests.methods,
        ]
        alone = [] if is_cohort else [_TOO_FEW_SAMPLES]
        options = {"result": "a result in memory" if found is result else found.folder}
        record = ScoresRecord(
            **run.describe(
                options | described.given() | preparation.given() | reading.given(),
                [raw.source, *matrix.other_sources, *sources],
            ),
            shape=matrix.shape,
            n_biclusters=len(rows),
            discovered_in=found.record.inputs,
            names={each.id: name for each in biclusters if (name := name_of(each))},
            notes=[
                *matrix.notes,
                *limits,
                *tests.notes,
                *_overlap_notes(old, matrix),
            ],
            summary=[
                *_summary(match, biclusters, signs, rows, excess),
                *alone,
                *tests.summary,
            ],
            methods=" ".join(methods),
        )
        if run.wants_report and not run.is_temporary:
            with run.stage("report"):
                by_id = {each.id: own for each, own in zip(biclusters, levels.T, strict=True)}
                scored = ScoredSamples(by_id, tests=tests.traits, survival=tests.survival)
                write_cohort_report(run.files / REPORT, rows, scored, record)
        return run.publish(Scores, record)


def _open(result: Biclusters | Folder) -> Biclusters:
    found = result if isinstance(result, Result) else load_result(result)
    if not isinstance(found, Biclusters):
        raise InputError(
            f"{found.folder} is a result of {found.record.command}. Give one of discover, mine "
            "or deep."
        )
    if not len(found):
        raise InputError(f"{found.folder} has no bicluster to score.")
    return found


def _is_measured(matrix: Matrix) -> np.ndarray:
    if is_sparse(matrix.data):
        return np.ones(len(matrix.rows), bool)
    return np.count_nonzero(~np.isnan(matrix.data), axis=1) > 0


def _count(bicluster: Bicluster, signs: np.ndarray) -> Preservation:
    n_genes, n_found = len(bicluster.genes), int(np.count_nonzero(signs))
    needed = min(n_genes, _ENOUGH_GENES, max(_MIN_GENES, ceil(_MIN_SHARE * n_genes)))
    reason = f"No score: the matrix has {n_found:,} of its {n_genes:,} genes; it needs {needed}."
    return Preservation(bicluster.id, n_found, n_genes=n_genes, reason=reason * (n_found < needed))


def _symbols(old: Matrix, match: Match) -> np.ndarray:
    """For each row, a number that the probes of one gene share, as far as either matrix says."""
    new = match.matrix
    names = [
        symbol or new.original_ids.get(row) or row
        for row, symbol in zip(new.rows, new.symbols, strict=True)
    ]
    for gene, symbol in zip(old.rows, old.symbols, strict=True):
        if symbol and gene in match.row_of:
            names[match.row_of[gene]] = symbol
    return np.unique(names, return_inverse=True)[1]


def _test_preservation(
    run: Run, matrix: Matrix, gene_of: np.ndarray, signs: np.ndarray, rows: list[Preservation]
) -> list[Preservation]:
    if matrix.shape[1] < preservation.MIN_SAMPLES:
        reason = f"No test: it needs {preservation.MIN_SAMPLES} samples."
        return [row._replace(reason=row.reason or reason) for row in rows]
    run.progress.start("Testing preservation")
    pool = preservation.GenePool(matrix.data, run.seed, run.threads)

    def tested(place: int) -> Preservation:
        row, own = rows[place], signs[:, place]
        # Probes of one gene, and copies of one row, agree in any cohort. So only one takes part.
        genes = np.flatnonzero(own * pool.varies)
        for same in (gene_of, pool.original):
            genes = genes[np.unique(same[genes], return_index=True)[1]]
        if len(genes) < 2:
            reason = "No test: under 2 of its genes vary and are not copies of each other."
            return row._replace(reason=row.reason or reason)
        if 2 * len(genes) > len(pool.genes):
            return row._replace(reason="No test: too few other genes to compare it with.")
        observed, expected, p = pool.test(pool.original[genes], own[genes], row.bicluster)
        observed, expected = round(observed, 4) + 0.0, round(expected, 4) + 0.0
        return row._replace(coherence=observed, expected=expected, p=shortened(p))

    done = map_on_threads(tested, range(len(rows)), run.threads, run.progress)
    q = map(shortened, q_values(np.array([row.p for row in done if row.p])))
    return [row._replace(q=next(q)) if row.p else row for row in done]


def _overlap_notes(old: Matrix, new: Matrix) -> list[Note]:
    shared = set(old.columns).intersection(new.columns)
    if all(map(str.isdecimal, shared)):  # The columns of any two arrays are numbered alike.
        return []
    text = (
        f"Samples named like those in which the biclusters were found: {len(shared):,}. If they "
        "are the same ones, preservation here is no independent evidence."
    )
    return [Note("discovery_samples", text)]


def _summary(
    match: Match,
    biclusters: Sequence[Bicluster],
    signs: np.ndarray,
    rows: Sequence[Preservation],
    excess: float,
) -> list[str]:
    n_members = len({gene for each in biclusters for gene in each.genes})
    n_scored = int(signs.any(axis=0).sum())
    q = [row.q for row in rows if row.q is not None]
    lines = [
        f"Found {len(match.row_of):,} of the biclusters' {n_members:,} genes, by {match.by}.",
        f"Scored {n_scored:,} of {counted(len(rows), 'bicluster')}.",
    ]
    if q:
        lines.append(
            f"Preserved, with q up to {MAX_Q} and a coherence at least {excess} "
            f"above chance: {sum(bool(row.preserved) for row in rows):,} of the {len(q):,} tested."
        )
    if len(q) < len(rows):
        lines.append(f"{PRESERVATION} says why {len(rows) - len(q):,} had no score or no test.")
    return lines
