"""What a result says of its samples: the tests of traits and survival, written and read back."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ordomics.arrays import Floats
from ordomics.io.matrix import Matrix
from ordomics.notes import Note
from ordomics.results.bicluster import Bicluster
from ordomics.results.survival import Survival, read_survival, write_survival
from ordomics.results.traits import (
    TRAITS,
    ScoredSamples,
    TraitTest,
    read_trait_tests,
    write_trait_tests,
)
from ordomics.scores import survival, traits
from ordomics.scores.eigengenes import eigengenes
from ordomics.scores.ranks import member_signs
from ordomics.study.columns import read_columns
from ordomics.study.study import Study


class CohortTests(NamedTuple):
    """The tests of some biclusters, and what a run says of them."""

    traits: list[TraitTest]
    survival: Survival | None
    summary: list[str]
    notes: list[Note]
    methods: list[str]

    def write(self, folder: Path, matrix: Matrix) -> None:
        if matrix.sample_annotations:
            write_trait_tests(folder / TRAITS, self.traits)
        if self.survival:
            write_survival(folder, self.survival, matrix.columns)


def cohort_tests(
    biclusters: Sequence[Bicluster], levels: Floats, study: Study, group_by: str = ""
) -> CohortTests:
    """Test all but the outliers, which tell of one sample and not of its class."""
    places = [place for place, each in enumerate(biclusters) if each.kind != "outlier"]
    ids, levels = [biclusters[place].id for place in places], levels[:, places]
    if not (ids and study.columns):
        return CohortTests([], None, [], [], [])
    tests, notes = traits.associate(ids, levels, study, group_by)
    summary, methods = ([traits.summary(tests)], [traits.methods(study, group_by)])
    if not tests:
        summary, methods = [], []
    fitted = None
    if study.outcome:
        fitted, own = survival.fit_survival(ids, levels, study, study.outcome, group_by)
        notes += own
        if fitted:
            summary.append(survival.summary(fitted, study.outcome))
            methods.append(survival.methods(study, study.outcome, group_by))
            methods += [note for note in own if note.code == "stratified"]
    return CohortTests(tests, fitted, summary, [*study.notes(group_by), *notes], methods)


def describe_samples(
    matrix: Matrix, biclusters: Sequence[Bicluster], folder: Path, levels: Floats | None = None
) -> ScoredSamples:
    """What the figures of these biclusters show of the samples, with the tests in ``folder``.

    A caller that has their eigengenes may give them as the first columns of ``levels``.
    """
    if levels is None:
        levels = eigengenes(matrix.data, member_signs(matrix.rows, biclusters))
    columns = read_columns(matrix.sample_annotations).values()
    return ScoredSamples(
        {each.id: column for each, column in zip(biclusters, levels.T, strict=False)},
        [trait for column in columns for trait in column.traits],
        read_trait_tests(folder / TRAITS) if (folder / TRAITS).exists() else [],
        read_survival(folder),
    )
