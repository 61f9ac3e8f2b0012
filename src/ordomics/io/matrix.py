"""The labelled matrix that every analysis takes, and its annotations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from ordomics.arrays import Floats, Sparse, dense, is_sparse
from ordomics.io.headings import key_of, phrases
from ordomics.io.limits import check_shape
from ordomics.notes import Note

if TYPE_CHECKING:
    import pandas as pd

_NAME_ENDINGS = tuple(phrases("gene feature", "- short", "name", "- s"))
_VAGUE_HEADINGS = ("name", "description", "genes")
_MAX_SYMBOL_LENGTH = 20
_NO_SYMBOL = {"", "na", "NA", "---", "-"}


@dataclass(frozen=True)
class Source:
    """The file that a matrix came from."""

    path: str
    sha256: str
    format: str = ""
    """In words, such as "GCT 1.3" or "tab-separated text"."""
    encoding: str | None = None


Annotations = Mapping[str, tuple[str, ...]]
"""By heading, a text for each row or for each column. An empty text is a missing one."""


@dataclass(frozen=True, eq=False)
class Matrix:
    """Measurements with genes in rows and samples in columns, as `read_matrix` returns them.

    Attributes
    ----------
    values : ndarray of float64, shape (genes, samples)
        A missing cell is NaN. Of a sparse matrix, this dense copy is made when it is first used.
    data : ndarray or scipy.sparse.csr_array
        The same values as they are held: sparse if they came so.
    rows, columns : tuple of str
        The genes' ids and the samples' names. Each is unique.
    source : Source or None
        The file that was read: its path, digest, format and encoding.
    notes : tuple of str
        Sentences on what was renamed, set aside or changed.
    original_ids : mapping of str to str
        For each row that was renamed to tell it from another, the id that it came with.
    gene_annotations, sample_annotations : mapping of str to tuple of str
        By heading, a text for each gene or for each sample. An empty text is a missing one.
    samples_in_rows : bool
        Whether the table was stored with one sample a row.
    other_sources : tuple of Source
        The files that shaped the matrix besides `source`, such as an id map.
    id_heading : str
        The heading above the table's first column of ids, if it had one.

    Examples
    --------
    >>> import pandas as pd
    >>> from ordomics import read_matrix
    >>> matrix = read_matrix(pd.DataFrame({"symbol": ["TP53"], "wt": [1.5]}, index=["7157"]))
    >>> matrix.rows, matrix.columns, matrix.symbols
    (('7157',), ('wt',), ('TP53',))
    """

    data: Floats | Sparse
    rows: tuple[str, ...] = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)
    source: Source | None = None
    notes: tuple[Note, ...] = ()
    original_ids: Mapping[str, str] = field(default_factory=dict, repr=False)
    gene_annotations: Annotations = field(default_factory=dict, repr=False)
    sample_annotations: Annotations = field(default_factory=dict, repr=False)
    samples_in_rows: bool = False
    other_sources: tuple[Source, ...] = ()
    id_heading: str = field(default="", repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of genes and of samples."""
        return len(self.rows), len(self.columns)

    @cached_property
    def values(self) -> Floats:
        """The values as a dense array."""
        if is_sparse(self.data):
            check_shape("The matrix, with its zeros filled in,", *self.shape)
        return dense(self.data)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        """For each row, the gene symbol that an annotation adds to its id, or an empty text."""
        return _find_symbols(self.rows, self.gene_annotations)

    def with_rows(self, rows: Sequence[int]) -> Matrix:
        """A matrix of the genes at these positions."""
        return replace(
            self,
            data=self.data[list(rows)],
            rows=tuple(self.rows[row] for row in rows),
            gene_annotations=picked_annotations(self.gene_annotations, rows),
        )

    def with_columns(self, columns: Sequence[int]) -> Matrix:
        """A matrix of the samples at these positions."""
        return replace(
            self,
            data=self.data[:, list(columns)],
            columns=tuple(self.columns[column] for column in columns),
            sample_annotations=picked_annotations(self.sample_annotations, columns),
        )

    def with_notes(self, *notes: Note) -> Matrix:
        """The same matrix, with these after its own notes."""
        return replace(self, notes=(*self.notes, *notes))

    def to_frame(self) -> pd.DataFrame:
        """The values as a DataFrame, with the genes' ids as its index."""
        import pandas as pd

        return pd.DataFrame(self.values, index=list(self.rows), columns=list(self.columns))


def _find_symbols(ids: Sequence[str], annotations: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """GCT and PCL files keep symbols under "Description" or "NAME", but often sentences instead.

    >>> _find_symbols(["7157", "ACT1", "1"], {"Description": ["TP53", "ACT1", "na"]})
    ('TP53', '', '')
    """
    keys = {heading: key_of(heading) for heading in annotations}
    sure = [h for h, key in keys.items() if "symbol" in key or key.endswith(_NAME_ENDINGS)]
    for heading in (*sure, *(h for h, key in keys.items() if key in _VAGUE_HEADINGS)):
        texts = [text.partition(" /// ")[0] for text in annotations[heading]]
        texts = [text for text in texts if text not in _NO_SYMBOL]
        n_symbols = sum(len(text) <= _MAX_SYMBOL_LENGTH and " " not in text for text in texts)
        if n_symbols > 0.8 * len(texts):
            pairs = zip(ids, annotations[heading], strict=True)
            return tuple("" if text in _NO_SYMBOL or text == name else text for name, text in pairs)
    return ("",) * len(ids)


def picked_annotations(annotations: Annotations, positions: Sequence[int]) -> Annotations:
    return {
        heading: tuple(texts[position] for position in positions)
        for heading, texts in annotations.items()
    }


def shared_annotations(annotations: Annotations, groups: Collection[Sequence[int]]) -> Annotations:
    """For each group of positions, the text on which its members agree, or else an empty one."""
    merged = {
        heading: tuple(_shared(texts, group) for group in groups)
        for heading, texts in annotations.items()
    }
    return {heading: texts for heading, texts in merged.items() if any(texts)}


def _shared(texts: Sequence[str], group: Sequence[int]) -> str:
    first = texts[group[0]]
    return first if all(texts[position] == first for position in group) else ""
