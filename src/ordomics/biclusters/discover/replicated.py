"""`discover` with `group_by`, from reading the matrix to publishing the result."""

from collections import Counter
from dataclasses import replace

from threadpoolctl import threadpool_limits

from ordomics.biclusters.overview import with_overview
from ordomics.biclusters.pipeline import (
    begin_search,
    describe_biclusters,
    find_gene,
    publish_biclusters,
    purpose_of,
)
from ordomics.biclusters.result import Biclusters
from ordomics.biclusters.store import write_table
from ordomics.groups.analysis import (
    SIGNIFICANCE,
    TESTS,
    GroupAnalysis,
    analyse_groups,
    select,
)
from ordomics.groups.design import Grouping
from ordomics.groups.experiment import read_experiment
from ordomics.groups.orders import coarser_orders
from ordomics.groups.tables import group_table, write_gene_tables
from ordomics.io.matrix import Matrix
from ordomics.io.names import quoted
from ordomics.io.options import ReadOptions
from ordomics.io.parquet import text_array
from ordomics.io.read import MatrixLike, load_matrix
from ordomics.io.samples import SamplesLike, read_sample_table
from ordomics.options import option
from ordomics.prepare.counts import are_logged_counts, unlogged, without_pseudocount
from ordomics.prepare.filled import without_fillings
from ordomics.prepare.settings import Preparation
from ordomics.prepare.steps import are_raw_cells, prepare, steps_taken
from ordomics.report.page import counted
from ordomics.results.records import GroupsRecord
from ordomics.results.run import Run
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study


def discover_groups(
    run: Run,
    data: MatrixLike,
    reading: ReadOptions,
    preparation: Preparation,
    grouping: Grouping,
    described: StudyOptions,
    top: int | None,
    gene: str | None,
    *,
    mirror: bool,
) -> Biclusters:
    """Find the genes that differ between groups, as one bicluster for each order of the groups."""
    with run.stage("read"):
        samples, normalize = preparation.samples, preparation.normalize
        headings = [grouping.group_by, *described.headings]
        aside = headings if samples is None else []
        raw = load_matrix(data, reading, keep_sparse=True, annotation_names=aside)
        gene = None if gene is None else find_gene(raw, gene)
        # The test needs the raw counts, whose size tells their precision.
        if normalize != "none":
            raw = unlogged(raw) if are_logged_counts(raw.data) else without_pseudocount(raw)
        unscaled = replace(preparation, normalize="none", uses_annotations=True)
        matrix, sources = prepare(
            without_fillings(raw), unscaled, headings=headings, only=described.chosen
        )
        in_order = _listed_groups(samples, raw, grouping.group_by)
        matrix, design, is_summed, for_units = read_experiment(
            matrix, grouping.group_by, described, normalize, in_order
        )
        is_summed |= preparation.average_by is not None and are_raw_cells(raw, normalize)
        normalize = "counts" if is_summed and normalize == "auto" else normalize
        study = Study(matrix, for_units)
        study.check_numbers()
    gene_row = None if gene is None else matrix.rows.index(gene)
    with run.stage("search"), threadpool_limits(1):
        whole = analyse_groups(matrix, design, normalize, grouping, mirror=mirror)
        analysis, left_out = select(whole, top, gene)

    settings = {"top": top, "mirror": mirror} | grouping._asdict() | described.given()
    groups = [design.names, design.groups.tolist(), preparation.normalize]
    purpose = purpose_of(run, matrix, gene_row, settings | {"design": groups})
    if (finished := begin_search(run, purpose)) is not None:
        return finished
    with run.stage("write"):
        table = group_table(analysis).append_column(
            "kind", text_array(["module"] * len(analysis.found))
        )
        parents = coarser_orders([each.levels for each in analysis.found], mirror=mirror)
        table, eigengenes = with_overview(table, analysis.matrix, parents)
        leading = write_table(run.files, table)
        write_gene_tables(run.files, analysis)

    counts = Counter((len(each.genes), len(design.names)) for each in analysis.found)
    methods = [*steps_taken(raw, matrix), *analysis.methods]
    options = settings | {"gene": gene} | vars(preparation) | reading.given()
    record = GroupsRecord(
        **run.describe(options, [raw.source, *raw.other_sources, *sources]),
        **describe_biclusters(analysis.matrix, counts, methods, left_out),
        significance=SIGNIFICANCE,
        purpose=purpose,
        groups=list(design.names),
        changes={each.name: each.counts(grouping.fdr) for each in whole.contrasts},
        n_left_out=len(whole.found) - len(analysis.found) if gene is None else 0,
        summary=_summary(whole, grouping.fdr, grouping.min_fold),
        advice=[] if analysis.found else _advice(whole, gene),
    )
    return publish_biclusters(
        run, record, analysis.matrix, counts, leading, study, eigengenes, whole.contrasts
    )


def _listed_groups(samples: SamplesLike | None, matrix: Matrix, heading: str) -> list[str]:
    """The groups in the order of the sample sheet."""
    if samples is None or not (sheet := read_sample_table(samples, matrix.columns)).has(heading):
        return []
    lines = zip((row.number for row in sheet.rows), sheet.classes(heading), strict=True)
    return [cell for _, cell in sorted(lines)]


def _summary(analysis: GroupAnalysis, fdr: float, min_fold: float) -> list[str]:
    design, (n_genes, n_samples) = analysis.design, analysis.matrix.shape
    n_found = sum(len(each.genes) for each in analysis.found)
    fold = f" by more than {min_fold:g}-fold" * (min_fold > 1)
    orders = f", in {counted(len(analysis.found), 'order')} of the groups" if n_found else ""
    return [
        f"Tested {counted(n_genes, 'gene')} in {n_samples:,} samples, between the "
        f"{len(design.names)} groups of {quoted(design.group_by)}{design.allowance}.",
        f"Genes that differ{fold}, with q up to {fdr:g}: {n_found:,}{orders}.",
    ]


def _advice(analysis: GroupAnalysis, gene: str | None) -> list[str]:
    if gene is not None:
        return [f"{quoted(gene)} does not differ by more than its noise. {TESTS} has its test."]
    sentences = [f"The groups differ no more than the replicates do. {TESTS} has every test."]
    if not analysis.design.allowance:
        sentences.append(f"If the samples came in pairs or batches, give {option('block_by')}.")
    return [*sentences, "To look for a mislabelled or outlying sample, use cluster."]
