"""A mining result, read from its folder as it is needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ordomics.biclusters.settings import TOP
from ordomics.biclusters.store import (
    BICLUSTERS,
    COUNTS,
    RANKING_KEYS,
    as_biclusters,
    best_first,
    genes_table,
    read_counts,
    read_genes_table,
    read_members,
    read_part,
    stored_parts,
    write_gmt,
)
from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.parquet import number_array, read_stored_matrix
from ordomics.options import option, whole_number
from ordomics.prepare.counts import has_dropouts
from ordomics.report.drawn_matrix import DrawnMatrix, name_of
from ordomics.report.heat_map import MAX_GENES
from ordomics.report.mining import MAX_SHOWN, summary_html, write_mining_report
from ordomics.report.network import MAX_NODES
from ordomics.results.bicluster import GENES, Bicluster
from ordomics.results.contrasts import Contrast, contrast_header, contrast_lines, read_contrasts
from ordomics.results.folder import Folder
from ordomics.results.frontier import FRONTIER, Length, read_frontier
from ordomics.results.legacy.folders import LAST_RANKED_FORMAT, migrate_discovered, ranked_scores
from ordomics.results.records import DiscoveryRecord, MiningRecord
from ordomics.results.result import Result
from ordomics.results.survival import read_survival
from ordomics.results.traits import TRAITS, TraitTest, read_trait_tests
from ordomics.scores.cohort import cohort_tests, describe_samples
from ordomics.scores.eigengenes import eigengenes, membership
from ordomics.scores.ranks import member_signs, sample_scores
from ordomics.scores.survival import survival_frame
from ordomics.scores.tables import (
    EIGENGENES,
    MEMBERSHIP,
    SCORES,
    by_bicluster,
    read_membership,
    read_sample_table,
)
from ordomics.scores.traits import traits_frame
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

MATRIX = "matrix.parquet"


class Biclusters(Result):
    """The result of `discover`, `mine` or `deep`.

    It lives in a folder, so it may be larger than memory. ``len`` counts the biclusters, and
    iterating gives each as a `Bicluster`, by rising id.

    Attributes
    ----------
    matrix : Matrix
        The values that were searched, after any normalising and averaging.
    sizes : dict
        The number of biclusters for each (genes, conditions).
    counts : dict
        The same for each (rows, columns). It differs for `discover`, where these are exact cores.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``.

    Examples
    --------
    >>> import ordomics
    >>> result = ordomics.mine([[1, 2, 3], [4, 6, 9], [2, 1, 3]], min_rows=2, min_cols=2)
    >>> len(result), result.counts
    (3, {(2, 3): 1, (3, 2): 2})
    >>> result.best(1)[0].columns
    ('0', '1', '2')
    """

    record: MiningRecord

    def __len__(self) -> int:
        return self.record.n_biclusters

    def __iter__(self) -> Iterator[Bicluster]:
        for part in self._parts:
            yield from as_biclusters(read_part(part), self.matrix)

    def __repr__(self) -> str:
        return f"<Biclusters: {len(self):,} from {self.record.command}>"

    def _repr_html_(self) -> str:
        return summary_html(leading=self._leading(10), record=self.record)

    @cached_property
    def matrix(self) -> Matrix:
        """The values that were mined."""
        return read_stored_matrix(self._file(MATRIX))

    @cached_property
    def counts(self) -> dict[tuple[int, int], int]:
        """The number of biclusters by (rows, columns)."""
        return read_counts(self._file(COUNTS))

    @cached_property
    def sizes(self) -> dict[tuple[int, int], int]:
        """The number of biclusters by (genes, conditions)."""
        if not self._is_discovered:
            return self.counts
        return dict(Counter((len(each.genes), len(each.conditions)) for each in self))

    def to_frame(self) -> pd.DataFrame:
        """Read all of ``biclusters.parquet`` as a DataFrame, or after a count ``counts.tsv``."""
        import pandas as pd

        if self.record.is_count:
            return pd.read_csv(self._file(COUNTS), sep="\t", dtype="int64")
        table = pa.concat_tables(map(read_part, self._parts))
        return (migrate_discovered(table) if self._is_discovered else table).to_pandas()

    def best(self, count: int = 10) -> list[Bicluster]:
        """Return the best biclusters.

        Parameters
        ----------
        count : int
            The most biclusters to return.

        Returns
        -------
        list of Bicluster
            From `discover` they come by id, which is its ranking. Otherwise the lowest `log10_p`
            comes first, and ties go to more columns, then to more rows.
        """
        count = whole_number("count", count, 0)
        if self._is_discovered:
            return self._with_ids(np.arange(1, min(count, len(self)) + 1))
        table = pa.concat_tables(read_part(part, RANKING_KEYS) for part in self._parts)
        log10_p, n_cols, n_rows, ids = (table[key].to_numpy() for key in RANKING_KEYS)
        return self._with_ids(ids[best_first(log10_p, n_cols, n_rows, ids, count)])

    def get(self, bicluster_id: int) -> Bicluster:
        """Return one bicluster.

        Parameters
        ----------
        bicluster_id : int
            Its id. Ids run from 1 to ``len(result)``, and any other raises a KeyError.

        Returns
        -------
        Bicluster
        """
        if not 1 <= bicluster_id <= len(self):
            raise KeyError(f"there is no bicluster {bicluster_id}: ids run from 1 to {len(self)}")
        return self._with_ids(np.array([bicluster_id]))[0]

    def frontier(self) -> pd.DataFrame:
        """Say how many genes the best order of each length has, as ``frontier.tsv`` does.

        Returns
        -------
        DataFrame
            A row for each length: ``n_cols``, ``n_rows``, ``proven`` and ``upper_bound``, for noise
            ``noise_rows`` and ``noise_proven``, and the best order's ``log10_p``. It is empty
            unless `mine` was given `top`.
        """
        import pandas as pd

        return pd.DataFrame(self._frontier, columns=Length._fields)

    def scores(self) -> pd.DataFrame:
        """Say how strongly each sample shows each bicluster, as ``scores.tsv`` does.

        A score runs from -1 to 1. It tells how high the bicluster's rising genes rank among the
        genes of that sample, and how low its mirrored ones do. No other sample affects it.

        Returns
        -------
        DataFrame
            A row for each sample, and the columns B1, B2 and so on, by the biclusters' ids. From
            `mine` and `deep`, the best 100 are scored. A score is NaN only where none of the
            bicluster's genes was measured.
        """
        if SCORES in self.record.files:
            return read_sample_table(self._file(SCORES))
        return self._by_sample(ranked_scores if self._is_ranked else sample_scores)

    def eigengenes(self) -> pd.DataFrame:
        """Give the level of each bicluster's own genes in each sample, as ``eigengenes.tsv`` does.

        An eigengene is the mean of the members' standardised levels, with the mirrored ones turned
        over. It has mean 0 and standard deviation 1 over the samples.

        Returns
        -------
        DataFrame
            The rows and columns of `scores`. It is NaN where no member that varies was measured.
        """
        if EIGENGENES in self.record.files:
            return read_sample_table(self._file(EIGENGENES))
        return self._by_sample(eigengenes)

    def membership(self) -> pd.DataFrame:
        """Correlate every gene with every eigengene (kME), as ``membership.parquet`` does.

        Returns
        -------
        DataFrame
            A row for each gene, and the columns B1, B2 and so on. A constant gene has NaN.
        """
        if MEMBERSHIP in self.record.files:
            return read_membership(self._file(MEMBERSHIP))
        correlations = membership(self.matrix.data, self.eigengenes().to_numpy()).correlations
        return by_bicluster(correlations, "gene", self.matrix.rows, self.scored)

    @cached_property
    def trait_tests(self) -> list[TraitTest]:
        """Each bicluster's eigengene against each annotation of the samples."""
        if TRAITS in self.record.files:
            return read_trait_tests(self._file(TRAITS))
        if self.record.is_count or not (self.matrix.sample_annotations and len(self)):
            return []
        levels = self.scores() if self._is_ranked else self.eigengenes()
        study = Study(self.matrix, StudyOptions(), are_cells=has_dropouts(self.matrix.data))
        return cohort_tests(self.scored, levels.to_numpy(), study).traits

    def traits(self) -> pd.DataFrame:
        """Say which of the samples' annotations each bicluster follows, as ``traits.tsv`` does.

        Returns
        -------
        DataFrame
            A row for each `TraitTest`. It is empty if the samples have no usable annotation.
        """
        return traits_frame(self.trait_tests)

    def contrasts(self) -> pd.DataFrame:
        """Give each gene's change between pairs of groups, as ``contrasts.tsv`` does.

        Returns
        -------
        DataFrame
            ``gene``, ``symbol``, ``contrast``, ``log2_fold_change``, ``se``, ``p``, ``q`` and
            ``on_off``. It is empty unless `discover` was given `group_by`.
        """
        import pandas as pd

        contrasts = self._contrasts
        lines = contrast_lines(contrasts, self.matrix)
        return pd.DataFrame(lines, columns=contrast_header(contrasts))

    def survival(self) -> pd.DataFrame:
        """Give each bicluster's hazard ratio, as ``survival.tsv`` does.

        Returns
        -------
        DataFrame
            ``bicluster``, ``hazard_ratio`` for each standard deviation of its eigengene, ``low``
            and ``high`` (95%), ``p`` and ``q``. It is empty unless `discover` had times and events.
        """
        return survival_frame(read_survival(self.folder))

    def genes(self) -> pd.DataFrame:
        """List the members of all biclusters, as ``genes.tsv`` does.

        Returns
        -------
        DataFrame
            One member a row: ``bicluster``, ``gene``, ``symbol``, ``direction``, ``exact`` and
            ``fit``. The fit is NaN for a result that has no such file.
        """
        if GENES in self.record.files:
            return read_genes_table(self._file(GENES))
        return genes_table(self, self._symbols)

    def write_gmt(self, path: Folder, *, symbols: bool = False) -> None:
        """Write the rising and the mirrored genes of each bicluster as gene sets.

        Parameters
        ----------
        path : path
            The GMT file. Its sets are named ``B1_rising``, ``B1_mirrored`` and so on.
        symbols : bool
            Write a gene's symbol in place of its id, where the matrix has one.
        """
        write_gmt(Path(path).expanduser(), self, self._symbols if symbols else {})

    def annotate(self, adata: Any, *, key: str = "ordomics") -> None:
        """Write the eigengenes, the members and the parameters into an AnnData.

        ``obs`` gets the `eigengenes` as ``ordomics_B1``, ``ordomics_B2`` and so on, and
        ``obsm["X_ordomics"]`` has them as one array. A switch also gets a column such as
        ``ordomics_B1_on``, with the categories "off" and "on". ``varm["ordomics"]`` has a column
        for each bicluster, with 1 for a rising gene, -1 for a mirrored one and 0 for any other,
        and ``varm["ordomics_membership"]`` has the `membership`. ``var["ordomics"]`` names each
        gene's first bicluster. ``uns["ordomics"]`` has the ``params``, the ``methods`` and a table
        of the ``biclusters``.

        Parameters
        ----------
        adata : AnnData
            It is changed in place. Cells and genes are matched by name, so it may have been
            filtered or reordered. A cell that was not searched gets NaN.
        key : str
            The name to use in place of "ordomics". What an earlier call wrote under it is replaced.

        Raises
        ------
        InputError
            None of its cells, or none of its genes, is in the result.
        """
        from ordomics.biclusters.annotate import annotate_anndata

        tables = self.eigengenes(), self.membership()
        annotate_anndata(adata, key, self.matrix, self.scored, *tables, self.record)

    def plot(
        self,
        bicluster: Bicluster | int | None = None,
        *,
        scale: Literal["linear", "log", "z"] | None = None,
        max_rows: int | None = None,
    ) -> go.Figure:
        """Draw the line charts of a bicluster.

        Parameters
        ----------
        bicluster : Bicluster or int, optional
            A bicluster or its id. The default is the best one.
        scale : {'linear', 'log', 'z'}, optional
            The y axis of the line charts. 'z' standardises each gene. The default is 'linear' for
            an exact bicluster and 'z' for one with noise.
        max_rows : int, optional
            A bicluster with more than about this many rows is drawn from a sample, and the
            figure says so. The default is 100, and less past 200 columns.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.figures import lines_figure

        return lines_figure(self._drawn, self._chosen(bicluster), scale, max_rows)

    def plot_heat_map(
        self, bicluster: Bicluster | int | None = None, *, max_genes: int = MAX_GENES
    ) -> go.Figure:
        """Draw a bicluster's genes over all the samples, by eigengene, under their traits.

        Parameters
        ----------
        bicluster : Bicluster or int, optional
            A bicluster or its id. The default is the best one.
        max_genes : int
            Of a larger bicluster, about this many of the first genes are drawn, and the figure
            says so. From `discover`, those are the best fitting. Each is named.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.figures import heat_map_figure

        max_genes, chosen = whole_number("max_genes", max_genes, 1), self._chosen(bicluster)
        samples = describe_samples(self.matrix, [chosen], self.folder)
        return heat_map_figure(self._drawn, chosen, samples, max_genes)

    def plot_box(
        self, bicluster: Bicluster | int | None = None, *, trait: str | None = None
    ) -> go.Figure:
        """Draw a box plot of a bicluster's eigengene in each class of the samples.

        Parameters
        ----------
        bicluster : Bicluster or int, optional
            A bicluster or its id. The default is the best one.
        trait : str, optional
            The heading of an annotation with classes. The default is the one that it follows most.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.figures import box_figure

        chosen = self._chosen(bicluster)
        samples = describe_samples(self.matrix, [chosen], self.folder)
        return box_figure(self._drawn, chosen, samples, trait)

    def plot_survival(self, bicluster: Bicluster | int | None = None) -> go.Figure:
        """Draw Kaplan-Meier curves of the subjects above and below a bicluster's median.

        Parameters
        ----------
        bicluster : Bicluster or int, optional
            A bicluster or its id. The default is the best one.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.figures import survival_figure

        chosen = self._chosen(bicluster)
        samples = describe_samples(self.matrix, [chosen], self.folder)
        return survival_figure(chosen.id, name_of(chosen), samples)

    def plot_network(
        self, bicluster: Bicluster | int | None = None, *, max_genes: int = MAX_NODES
    ) -> go.Figure:
        """Draw a bicluster's central genes, each joined to the three that it correlates with most.

        Parameters
        ----------
        bicluster : Bicluster or int, optional
            A bicluster or its id. The default is the best one.
        max_genes : int
            This many of the first genes are drawn. From `discover`, those are the best fitting.

        Returns
        -------
        plotly.graph_objects.Figure
        """
        from ordomics.report.figures import network_figure

        max_genes = whole_number("max_genes", max_genes, 2)
        return network_figure(self._drawn, self._chosen(bicluster), max_genes)

    def plot_counts(self) -> go.Figure:
        """Draw the number of biclusters by genes and conditions, as a Plotly figure."""
        from ordomics.report.figures import counts_figure

        return counts_figure(self.sizes)

    def figures(self, ids: Iterable[int] | None = None) -> dict[str, go.Figure]:
        """Draw the figures of the report.

        Parameters
        ----------
        ids : iterable of int, optional
            Draw only the figures of these biclusters. The default is those of the whole result,
            and of each of its best 100 biclusters.

        Returns
        -------
        dict
            Each Plotly figure, by a name that suits a file.
        """
        from ordomics.report.figures import (
            figures_of,
            forest_figure,
            frontier_figure,
            traits_figure,
            volcano_figures,
        )

        chosen = self._leading(TOP) if ids is None else list(map(self.get, ids))
        samples = describe_samples(self.matrix, chosen, self.folder)
        figures = (
            {} if ids is not None else volcano_figures(self._contrasts, self.matrix, self.record)
        )
        if ids is None and samples.tests:
            figures["traits"] = traits_figure(samples.tests, {e.id: name_of(e) for e in chosen})
        if ids is None and samples.survival and samples.survival.ratios:
            figures["survival"] = forest_figure(samples.survival.ratios, self.scored)
        if ids is None and self._frontier:
            figures["frontier"] = frontier_figure(self._frontier)
        elif ids is None and not self._is_discovered and any(self.counts.values()):
            figures["biclusters-by-size"] = self.plot_counts()
        return figures | figures_of(self._drawn, chosen, samples, networks=self._is_discovered)

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        leading = self._leading(MAX_SHOWN)
        write_mining_report(
            path,
            matrix=self.matrix,
            leading=leading,
            samples=describe_samples(self.matrix, leading, self.folder),
            counts=self.counts,
            frontier=self._frontier,
            record=self.record,
            contrasts=self._contrasts,
        )

    @property
    def scored(self) -> list[Bicluster]:
        """The biclusters that get a score: all from `discover`, and otherwise the best 100."""
        return (
            read_members(self._file(BICLUSTERS).parent) if self._is_discovered else self.best(TOP)
        )

    @cached_property
    def _drawn(self) -> DrawnMatrix:
        return DrawnMatrix(self.matrix, self.record.options.get("gene"))

    @property
    def _contrasts(self) -> list[Contrast]:
        return read_contrasts(self.folder, self.matrix)

    @property
    def _frontier(self) -> list[Length]:
        return read_frontier(self._file(FRONTIER).parent) if FRONTIER in self.record.files else []

    @property
    def _symbols(self) -> dict[str, str]:
        return dict(zip(self.matrix.rows, self.matrix.symbols, strict=True))

    @property
    def _is_discovered(self) -> bool:
        return isinstance(self.record, DiscoveryRecord)

    @property
    def _is_ranked(self) -> bool:
        return self.record.format <= LAST_RANKED_FORMAT

    def _by_sample(self, measure: Callable[[Any, np.ndarray], np.ndarray]) -> pd.DataFrame:
        matrix, scored = self.matrix, self.scored
        values = measure(matrix.data, member_signs(matrix.rows, scored))
        return by_bicluster(values, "sample", matrix.columns, scored)

    @property
    def _parts(self) -> list[Path]:
        if self.record.is_count:
            raise InputError(
                f"the biclusters were only counted. Mine again without {option('count', True)}."
            )
        return stored_parts(self._file(BICLUSTERS))

    @cached_property
    def _last_ids(self) -> np.ndarray:
        return np.cumsum([pq.read_metadata(part).num_rows for part in self._parts])

    def _chosen(self, bicluster: Bicluster | int | None) -> Bicluster:
        if bicluster is None:
            if not len(self):
                raise InputError("the result has no bicluster to plot.")
            return self.best(1)[0]
        return bicluster if isinstance(bicluster, Bicluster) else self.get(bicluster)

    def _leading(self, count: int) -> list[Bicluster]:
        return [] if self.record.is_count else self.best(count)

    def _with_ids(self, ids: np.ndarray) -> list[Bicluster]:
        part_of = np.searchsorted(self._last_ids, ids)
        parts = self._parts
        by_id: dict[int, Bicluster] = {}
        for part in np.unique(part_of):
            table = read_part(parts[part])
            lines = ids[part_of == part] - (self._last_ids[part] - len(table) + 1)
            taken = table.take(number_array(lines))
            by_id |= {each.id: each for each in as_biclusters(taken, self.matrix)}
        return [by_id[number] for number in ids.tolist()]

    def check_whole(self) -> None:
        """Raise an InputError unless the folder holds all of its biclusters."""
        self._file(MATRIX)
        try:
            sizes = [sum(self.counts.values())]
            if not self.record.is_count:
                sizes.append(self._last_ids.max(initial=0))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.folder} is damaged ({error}). Copy it again.") from error
        if set(sizes) != {len(self)}:
            raise InputError(
                f"{self.folder} does not hold its {len(self):,} biclusters: files are missing, "
                "cut short or were added. Copy it again."
            )
