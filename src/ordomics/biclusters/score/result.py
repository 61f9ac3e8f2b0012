"""The result of `score`."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ordomics.errors import InputError
from ordomics.report.cohort import cohort_panels, write_cohort_report
from ordomics.report.page import paragraphs_html
from ordomics.results.folder import Folder
from ordomics.results.legacy.folders import LAST_RANKED_FORMAT
from ordomics.results.preservation import PRESERVATION, Preservation, read_preservation
from ordomics.results.records import ScoresRecord
from ordomics.results.result import Result
from ordomics.results.survival import read_survival
from ordomics.results.traits import TRAITS, ScoredSamples, TraitTest, read_trait_tests
from ordomics.scores.survival import survival_frame
from ordomics.scores.tables import (
    EIGENGENES,
    MEMBERSHIP,
    SCORES,
    read_membership,
    read_sample_table,
)
from ordomics.scores.traits import traits_frame

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


class Scores(Result):
    """The result of `score`: the biclusters of one result in the samples of another matrix.

    Attributes
    ----------
    trait_tests : list of TraitTest
        The rows of ``traits.tsv``. There are none if the samples have no annotations.
    folder : Path
        The result folder.
    run : dict
        The content of ``run.json``, with the ``summary`` and the ``methods``.

    Examples
    --------
    >>> import ordomics
    >>> found = ordomics.mine([[1, 2, 3], [4, 6, 9], [8, 7, 5]], min_rows=2, min_cols=3)
    >>> ordomics.score(found, [[5], [4], [1]]).scores()["B1"].tolist()
    [0.5]
    """

    record: ScoresRecord

    def __repr__(self) -> str:
        n_biclusters, n_samples = self.record.n_biclusters, self.record.shape[1]
        return f"<Scores: {n_biclusters:,} biclusters in {n_samples:,} samples>"

    def _repr_html_(self) -> str:
        return paragraphs_html(*self.record.summary, *self.record.notes)

    @cached_property
    def trait_tests(self) -> list[TraitTest]:
        """Each bicluster's eigengene against each trait of the new samples."""
        return read_trait_tests(self._file(TRAITS)) if TRAITS in self.record.files else []

    def scores(self) -> pd.DataFrame:
        """The table of ``scores.tsv``, by sample. A bicluster with too few genes has NaN."""
        return read_sample_table(self._file(SCORES))

    def eigengenes(self) -> pd.DataFrame:
        """The table of ``eigengenes.tsv``, by sample. It is all NaN for under 4 samples."""
        return read_sample_table(self._later_file(EIGENGENES))

    def membership(self) -> pd.DataFrame:
        """The table of ``membership.parquet``, by gene of the new matrix."""
        return read_membership(self._later_file(MEMBERSHIP))

    def traits(self) -> pd.DataFrame:
        """The table of ``traits.tsv``."""
        return traits_frame(self.trait_tests)

    def survival(self) -> pd.DataFrame:
        """The table of ``survival.tsv``. It is empty unless the samples have times and events."""
        return survival_frame(read_survival(self.folder))

    def plot_survival(self, bicluster_id: int) -> go.Figure:
        """Draw Kaplan-Meier curves of the subjects above and below this bicluster's median."""
        from ordomics.report.figures import survival_figure

        return survival_figure(bicluster_id, self.record.names.get(bicluster_id, ""), self._samples)

    def preservation(self) -> pd.DataFrame:
        """The table of ``preservation.tsv``. A test that was not made has NaN, and a reason."""
        import pandas as pd

        table = pd.DataFrame(self._preservation, columns=Preservation._fields)
        table = table.astype(dict.fromkeys(["coherence", "p", "q", "expected"], float))
        if self.record.format <= LAST_RANKED_FORMAT:
            return table.drop(columns="preserved")
        return table.assign(preserved=[bool(row.preserved) for row in self._preservation])

    def figures(self) -> dict[str, go.Figure]:
        """Draw the figures of the report, each under a name that suits a file."""
        import plotly.graph_objects as go

        panels = cohort_panels(self._preservation, self._samples, self.record.names)
        return {name: go.Figure(panel) for name, panel in panels.items()}

    def write_report(self, path: Folder) -> None:
        """Write the offline report to ``path``."""
        write_cohort_report(path, self._preservation, self._samples, self.record)

    @property
    def _samples(self) -> ScoredSamples:
        survival = read_survival(self.folder)
        columns = self.eigengenes().items() if survival else ()
        levels = {int(name.removeprefix("B")): each.to_numpy() for name, each in columns}
        return ScoredSamples(levels, tests=self.trait_tests, survival=survival)

    def _later_file(self, name: str) -> Path:
        if name not in self.record.files:
            raise InputError(f"{self.folder} is from before score wrote {name}. Run score again.")
        return self._file(name)

    @cached_property
    def _preservation(self) -> list[Preservation]:
        return read_preservation(self._file(PRESERVATION))
