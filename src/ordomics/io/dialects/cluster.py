"""PCL and CDT, the input and output of Cluster and TreeView.

The columns up to GWEIGHT and the rows up to EWEIGHT are annotations. A CDT file may put the
tree's node names first, in a column GID and a row AID.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from ordomics.io.dialects.dialect import BETWEEN, LEFT, Dialect, find_signature, lines_from
from ordomics.io.layout import Line, Outline, margin_of, read_lines, title_notes

_WEIGHTED = re.compile(rf'(?!# ).*?[^\s,;|"]{BETWEEN}GWEIGHT[ "]*(?P=delimiter)')
_UNWEIGHTED = re.compile(rf'{LEFT}GID{BETWEEN}\w+[\s,;|"]+NAME[ "]*(?P=delimiter)')
_NODE = re.compile("GENE[0-9]+X")
_ANNOTATION_ROWS = ("AID", "EWEIGHT", "EORDER")


def recognise(texts: Sequence[str], origin: str) -> Dialect | None:
    # The pattern is slow on a line that lacks the word.
    weighted = [text if "GWEIGHT" in text else "" for text in texts]
    found = find_signature(_WEIGHTED, weighted) or find_signature(_UNWEIGHTED, texts)
    if found is None:
        return None
    start, delimiter = found[0], found[1]["delimiter"]
    header, *rows = lines_from(start, texts, delimiter, origin)
    last = next((name for name in ("GWEIGHT", "NAME") if name in header.cells), None)
    if last is None or not rows:
        return None
    notes = title_notes(read_lines(texts[:start], 1, delimiter, origin))
    return _Cluster(delimiter, header, rows, header.cells.index(last), notes)


class _Cluster(Dialect):
    def __init__(
        self, delimiter: str, header: Line, rows: list[Line], last: int, notes: list[str]
    ) -> None:
        """`last` is the position of the last column that is known to be an annotation."""
        margin = margin_of([header, *rows])
        named = [p for p in range(margin + 1, last + 1) if header.cells[p]]
        has_tree = header.cells[margin] == "GID" and len(named) > 1
        if has_tree and header.cells[named[0]] == "NAME":  # Then GID may well be the gene's id.
            has_tree = any(_NODE.fullmatch(row.cell(margin)) for row in rows)
        id_position = named[0] if has_tree else margin
        n_above = _count_annotation_rows(rows, margin, last)
        self.name = "CDT" if has_tree or _is_tree_row(rows[0], margin) else "PCL"
        self.delimiter = delimiter
        annotations = {margin, *named} - {id_position}
        self.outline = Outline(
            rows[0].number, header.cells, margin, id_position, annotations, n_above, notes
        )


def _count_annotation_rows(rows: list[Line], margin: int, weight_position: int) -> int:
    """A gene has a weight, which keeps it a gene even if a sort has moved it above EWEIGHT."""
    names = [row.cell(margin) for row in rows]
    end = names.index("EWEIGHT") if "EWEIGHT" in names else 0

    def is_annotation(index: int) -> bool:
        row = rows[index]
        if index < end or names[index] in _ANNOTATION_ROWS:
            return not row.cell(weight_position) or _is_tree_row(row, margin)
        return False

    return len(list(takewhile(is_annotation, range(len(rows)))))


def _is_tree_row(row: Line, margin: int) -> bool:
    """AID is also the name of a gene."""
    return row.cell(margin) == "AID" and row.filled[-1].startswith("ARRY")
