"""`discover`: the significant, distinct biclusters of a matrix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from ordomics.arrays import Floats
from ordomics.biclusters.discover.cells import Cells, needs_stand_in
from ordomics.biclusters.discover.modules import Module
from ordomics.biclusters.discover.replicated import discover_groups
from ordomics.biclusters.discover.samples import Described, SampleSpace
from ordomics.biclusters.discover.search import MIN_PROFILES, Discovery, load_discovery_kernels
from ordomics.biclusters.discover.table import as_table
from ordomics.biclusters.discover.wording import (
    CELL_SIGNIFICANCE,
    SIGNIFICANCE,
    advice,
    cut_summary,
    methods_text,
)
from ordomics.biclusters.null.profiles import NO_PROFILE
from ordomics.biclusters.null.ties import restore_ties
from ordomics.biclusters.overview import with_overview
from ordomics.biclusters.pipeline import (
    begin_search,
    describe_biclusters,
    evidence_notes,
    open_executor,
    publish_biclusters,
    purpose_of,
    read_prepared,
)
from ordomics.biclusters.result import Biclusters
from ordomics.biclusters.store import write_table
from ordomics.engine.executor import Executor
from ordomics.engine.kernels.jit import Compilation
from ordomics.groups.design import read_grouping
from ordomics.groups.experiment import grouping_hint
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.options import IdMapLike, ReadOptions
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.io.tsv import Cell, write_tsv
from ordomics.notes import Note
from ordomics.options import whole_number, with_shared_options
from ordomics.prepare.adjusted import covariate_basis, without_covariates
from ordomics.prepare.counts import has_dropouts
from ordomics.prepare.filled import without_fillings
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress
from ordomics.results.bicluster import GENE_COLUMNS, GENES
from ordomics.results.folder import Folder
from ordomics.results.records import DiscoveryRecord
from ordomics.results.run import Run
from ordomics.study.options import Choices, Headings, StudyOptions
from ordomics.study.study import Study


@with_shared_options
def discover(
    data: MatrixLike,
    *,
    top: int | None = None,
    mirror: bool = True,
    gene: str | None = None,
    group_by: str | None = None,
    fdr: float | None = None,
    contrast: Sequence[Any] | None = None,
    min_fold: float | None = None,
    subject: str | None = None,
    block_by: Headings | None = None,
    survival: Sequence[str] | None = None,
    only: Choices | None = None,
    normalize: Normalize = "auto",
    samples: SamplesLike | None = None,
    average_by: str | None = None,
    top_variable: int | None = None,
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
    scheduler: str | None = None,
    client: Any = None,
    resume: bool = False,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Biclusters:
    """Find the significant, distinct biclusters, the most important first, with nothing to set.

    A bicluster is a set of genes with the conditions, a few or all, in which they keep one order up
    to noise. Broad programmes, small tight modules and local blocks are all sought. The search is a
    heuristic: what it reports is significant, but it may miss a bicluster.

    For a few groups of replicates, give `group_by`. Each gene is then tested against its own noise,
    and the genes that put the groups in one order, ties included, form a bicluster.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    top : int, optional
        Keep only so many of the best. By default all are reported.
    mirror : bool
        A row that follows the reversed order counts too.
    gene : str, optional
        Report only the biclusters that hold the gene with this id or symbol, its own module first.
    group_by : str, optional
        The column of `samples`, or the annotation of the matrix, that replicates share.
    fdr : float, optional
        With `group_by`: report the genes with q up to this. The default is 0.05.
    contrast : pair of str, or list of pairs, optional
        With `group_by`: a group and its reference. By default each is set against the first.
    min_fold : float, optional
        With `group_by`: test for a change of more than this many fold, as limma's treat does.

    Returns
    -------
    Biclusters
        The biclusters, numbered from the best.

    Raises
    ------
    InputError
        The matrix, `gene` or `out` cannot be used, or the groups have no replicates or are
        confounded with the blocks.
    LimitError
        The matrix has too many columns or groups.
    ClusterError
        The cluster cannot be reached or used.
    OptionError
        An option is out of range, or at odds with another.

    Examples
    --------
    >>> import numpy as np
    >>> values = np.random.default_rng(0).normal(size=(200, 20))
    >>> values[:15, :10] = np.sort(values[:15, :10])
    >>> [(len(each.genes), len(each.conditions)) for each in discover(values)]
    [(15, 10)]
    """
    top, mirror = None if top is None else whole_number("top", top, 1), bool(mirror)
    grouping, described = read_grouping(locals()), StudyOptions.among(locals())
    preparation = Preparation(normalize, samples, average_by, top_variable, uses_annotations=True)
    reading = ReadOptions.among(locals())
    with (
        Run("discover", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
        # The executor has the threads. More inside each product would only get in their way.
        threadpool_limits(1),
    ):
        if grouping is not None:
            return discover_groups(
                run, data, reading, preparation, grouping, described, top, gene, mirror=mirror
            )
        settings = {"top": top, "mirror": mirror} | described.given()
        with run.stage("read"):
            matrix, gene_row, sources, prepared = read_prepared(
                data, reading, preparation, gene, study=described
            )
            gene = None if gene_row is None else matrix.rows[gene_row]
            study = Study(matrix, described, are_cells=has_dropouts(matrix.data))
            study.check_numbers()
            n_notes = len(matrix.notes)
            matrix, covariates = _for_search(without_fillings(matrix), study, gene)
            prepared += matrix.notes[n_notes:]
            gene_row = None if gene is None else matrix.rows.index(gene)
        purpose = purpose_of(run, matrix, gene_row, settings)
        if (finished := begin_search(run, purpose)) is not None:
            return finished

        with run.stage("compile"), Compilation(run.progress):
            load_discovery_kernels()
        with run.stage("search"):
            run.progress.start("Preparing the samples")
            space = Cells if needs_stand_in(matrix.data) else SampleSpace
            seen = space(matrix, gene_row, covariates, run.seed)
            modules = _find(seen, executor, run.seed, gene_row, mirror=mirror)
            found, n_left_out = _with_cores(seen, modules, top, executor, mirror=mirror)
        with run.stage("write"):
            table, eigengenes = with_overview(as_table(matrix, found, mirror=mirror), matrix)
            leading = write_table(run.files, table)
            write_tsv(run.files / GENES, GENE_COLUMNS, _members(matrix, found))

        counts = Counter((int(each.is_exact.sum()), len(each.core)) for each in found)
        profiles, local = seen.profiles, not seen.has_dropouts
        methods = [*prepared, methods_text(matrix, profiles, top, gene, mirror=mirror, local=local)]
        notes = [*seen.notes(), *evidence_notes(profiles, seen.n_disguised)]
        options = settings | {"gene": gene} | vars(preparation) | reading.given()
        hints = [*([] if found else advice(matrix, profiles, gene_row)), *grouping_hint(study)]
        record = DiscoveryRecord(
            **run.describe(options, sources),
            **describe_biclusters(matrix, counts, methods, notes),
            significance=SIGNIFICANCE if local else CELL_SIGNIFICANCE,
            purpose=purpose,
            summary=cut_summary(len(found), n_left_out),
            n_left_out=n_left_out,
            advice=hints,
            units_resumed=executor.n_resumed,
        )
        return publish_biclusters(run, record, matrix, counts, leading, study, eigengenes)


def _for_search(matrix: Matrix, study: Study, gene: str | None) -> tuple[Matrix, Floats | None]:
    """The matrix without the covariates that were named, or else with their basis.

    Single cells would lose their zeros, so the search takes the covariates out as it goes.
    """
    if not (named := [each for each in study.covariates if each.is_named]):
        return matrix, None
    if not study.are_cells:
        # Once the samples have been shifted, ties in disguise can no longer be seen.
        matrix = replace(matrix, data=restore_ties(matrix.values)[0])
        return without_covariates(matrix, named, keep=[gene] if gene else []), None
    text = (
        f"The search took out each gene's fit to {listed([each.heading for each in named])}. "
        "Eigengenes and figures show the cells' own values."
    )
    basis = covariate_basis(named, matrix.shape[1])
    return matrix.with_notes(Note("covariates_removed", text)), basis


def _find(
    samples: SampleSpace, executor: Executor, seed: int, gene_row: int | None, *, mirror: bool
) -> list[Module]:
    gene = None if gene_row is None else int(samples.profiles.of_row[gene_row])
    if len(samples.profiles.rows) < MIN_PROFILES or gene == NO_PROFILE:
        return []
    return Discovery(samples, executor, seed, mirror=mirror).run(gene)


def _with_cores(
    samples: SampleSpace,
    modules: Sequence[Module],
    top: int | None,
    executor: Executor,
    *,
    mirror: bool,
) -> tuple[list[Described], int]:
    """The first ``top`` that have an exact core, and the number of modules after those."""
    executor.progress.start("Finding exact cores")
    found = []
    for count, each in enumerate(
        executor.map(partial(samples.describe, mirror=mirror), modules), 1
    ):
        executor.progress.advance(1 / len(modules))
        found += [each] if len(each.core) else []
        if len(found) == top:
            return found, len(modules) - count
    return found, 0


def _members(matrix: Matrix, found: Sequence[Described]) -> Iterator[list[Cell]]:
    """The lines of ``genes.tsv``."""
    for number, each in enumerate(found, 1):
        lists = (each.genes, each.falls, each.is_exact, each.fits)
        for row, falls, is_exact, fit in zip(*(part.tolist() for part in lists), strict=True):
            direction = "mirrored" if falls else "rising"
            yield [number, matrix.rows[row], matrix.symbols[row], direction, is_exact, fit]
