"""`discover`: the significant, distinct biclusters of a matrix."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ordomics.arrays import Floats
from ordomics.io.id_map import IdMapLike
from ordomics.io.matrix import Matrix
from ordomics.io.options import ReadOptions
from ordomics.io.parquet import name_lists, text_array
from ordomics.io.read import MatrixLike
from ordomics.io.samples import SamplesLike
from ordomics.opsm.discovery.members import Candidate
from ordomics.opsm.discovery.search import Discovery, load_discovery_kernels
from ordomics.opsm.discovery.space import Space
from ordomics.opsm.kernels.jit import announce_compiling
from ordomics.opsm.kernels.ranks import Indices, rank_rows
from ordomics.opsm.null.profiles import gene_numbers
from ordomics.opsm.null.scorer import Scorer
from ordomics.opsm.parallel.executor import open_executor
from ordomics.opsm.pipeline import (
    begin_search,
    describe_biclusters,
    publish_biclusters,
    purpose_of,
    read_prepared,
    scorer_notes,
    search_methods,
)
from ordomics.opsm.result import Biclusters
from ordomics.opsm.search.miner import load_kernels
from ordomics.opsm.settings import (
    TOP,
    Steps,
)
from ordomics.opsm.store import OrderWriter, write_table
from ordomics.options import whole_number, with_shared_options
from ordomics.prepare.settings import Normalize, Preparation
from ordomics.progress import Progress
from ordomics.results.folder import Folder
from ordomics.results.run import Run

_SELECTION = (
    "Biclusters with p at most 0.05, and at least five times the genes expected by chance, were "
    "kept unless better ones covered most of their cells. Genes that broke the order in at most a "
    "fifth of its conditions were added as near genes if they were significant on their own (p at "
    "most 0.05, corrected for the number of genes)."
)


@with_shared_options
def discover(
    data: MatrixLike,
    *,
    top: int = TOP,
    mirror: bool = True,
    gene: str | None = None,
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
    """Find the significant, distinct biclusters, best first, with no thresholds to set.

    This is a heuristic: what it reports is significant, but it may miss a bicluster. In noise it
    rarely reports anything.

    Parameters
    ----------
    data : path, DataFrame, array, AnnData or Matrix
        The matrix, with genes in rows and conditions in columns.
    top : int
        The most biclusters to report.
    mirror : bool
        A row that follows the reversed order counts too.
    gene : str, optional
        Report only the biclusters that hold the gene with this id or symbol, exactly or nearly.

    Returns
    -------
    Biclusters
        The biclusters, numbered from the best.

    Raises
    ------
    InputError
        The matrix, `gene` or `out` cannot be used.
    LimitError
        The matrix has too many columns.
    ClusterError
        The cluster cannot be reached or used.
    OptionError
        An option is out of range, or at odds with another.

    Examples
    --------
    >>> import numpy as np
    >>> values = np.random.default_rng(0).normal(size=(200, 20))
    >>> values[:15, :10] = np.sort(values[:15, :10])
    >>> [(len(each.rows), len(each.columns)) for each in discover(values)]
    [(15, 10)]
    """
    top, steps = whole_number("top", top, 1), Steps(mirror)
    settings = {"top": top, "mirror": steps.mirror}
    preparation = Preparation(normalize, samples, average_by, top_variable)
    reading = ReadOptions(
        samples_in_rows, sheet, id_map, encoding, ignore_columns, decimal, header, ids
    )
    with (
        Run("discover", out, force, report, threads, seed, progress, resume=resume) as run,
        open_executor(run, scheduler, client) as executor,
    ):
        with run.stage("read"):
            matrix, gene_row, sources, prepared = read_prepared(data, reading, preparation, gene)
        purpose = purpose_of(run, matrix, gene_row, settings)
        if (finished := begin_search(run, purpose)) is not None:
            return finished

        with run.stage("compile"), announce_compiling(run.progress):
            load_kernels()
            load_discovery_kernels()
        with run.stage("search"):
            scorer = Scorer(matrix.values, gene_numbers(matrix), steps)
            space = _space(matrix.values, steps)
            candidates = []
            if scorer.n_profiles:
                candidates = Discovery(space, scorer.orders, executor, run.seed).run(top, gene_row)
            found = [each.as_reported(space) for each in candidates]
        with run.stage("write"):
            leading = write_table(run.files, _table(matrix, space, scorer, found))

        counts = Counter((len(each.exact), len(each.order)) for each in found)
        sought = f"Up to {top} order-preserving biclusters were sought by heuristic search"
        methods = [*prepared, search_methods(sought, matrix, gene_row, steps), _SELECTION]
        gene = None if gene_row is None else matrix.rows[gene_row]
        options = settings | {"gene": gene} | vars(preparation) | reading.given()
        record = (
            run.describe(options, sources)
            | describe_biclusters(matrix, counts, methods, scorer_notes(scorer))
            | {"purpose": purpose, "units_resumed": executor.n_resumed}
        )
        return publish_biclusters(run, record, matrix, counts, leading)


def _space(values: Floats, steps: Steps) -> Space:
    return Space(rank_rows(values, mirror=steps.mirror), mirror=steps.mirror)


def _table(matrix: Matrix, space: Space, scorer: Scorer, found: Sequence[Candidate]) -> pa.Table:
    """The columns that every search has, with the near genes before the p-values."""
    genes = text_array(matrix.rows)

    def gene_lists(lists: Sequence[Indices]) -> pa.Array:
        picks = np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32) // space.stride
        return name_lists(genes, picks, [len(rows) for rows in lists])

    orders = space.counted([each.order for each in found])
    table = OrderWriter(matrix, space.followers, scorer).table(orders)
    place = table.column_names.index("log10_p")
    falling = [each.near[each.near % space.stride == 1] for each in found]
    table = table.add_column(place, "near", gene_lists([each.near for each in found]))
    return table.add_column(place + 1, "near_mirrored", gene_lists(falling))
