"""The count table of featureCounts, whose samples are headed by the paths of their alignments."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ordomics.io.body import Body
from ordomics.io.dialects.dialect import BETWEEN, LEFT, Dialect, find_signature, lines_from
from ordomics.io.layout import Outline, margin_of
from ordomics.io.names import quoted
from ordomics.io.table import Table

_HEADER = re.compile(f"{LEFT}Geneid{BETWEEN}Chr{LEFT}Start{LEFT}End{LEFT}Strand{LEFT}Length")
_EXTRA_ATTRIBUTES = re.compile(r'--extraAttributes[\s"=]+([\w,.-]+)')
_ALIGNMENT = re.compile(
    r"(.*[/\\])?(?P<sample>[^/\\]+?)([._]?Aligned(\.sortedByCoord)?\.out|[._]sorted)?\.[bs]am"
)


def recognise(texts: Sequence[str], origin: str) -> Dialect | None:
    found = find_signature(_HEADER, texts)
    if found is None:
        return None
    return _FeatureCounts(texts, found[0], found[1]["delimiter"], origin)


class _FeatureCounts(Dialect):
    name = "featureCounts"

    def __init__(self, texts: Sequence[str], start: int, delimiter: str, origin: str) -> None:
        header = next(lines_from(start, texts, delimiter, origin))
        # The command, above the header, names the further columns that were asked for.
        asked = _EXTRA_ATTRIBUTES.search("".join(texts[:start]))
        extra = asked[1].split(",") if asked else []
        annotations = {p for p, name in enumerate(header.cells) if name and name in extra}
        margin = margin_of([header])
        self.delimiter = delimiter
        self.outline = Outline(header.number + 1, header.cells, margin, margin, annotations)

    def finish(self, table: Table, body: Body) -> Table:
        paths = list(table.columns)
        names = list(map(_sample_name, paths))
        if names == paths or len(set(names)) < len(set(paths)):
            return table
        note = f"Samples are named after their alignment files, such as {quoted(names[0])}."
        return replace(
            table,
            columns=names,
            notes=[*table.notes, note],
            column_annotations={**table.column_annotations, "file": tuple(paths)},
        )


def _sample_name(path: str) -> str:
    """A file's name, without its folder and the aligner's ending.

    >>> _sample_name("mapped/wt_1Aligned.sortedByCoord.out.bam"), _sample_name("wt/ko")
    ('wt_1', 'wt/ko')
    """
    match = _ALIGNMENT.fullmatch(path) if path.endswith((".bam", ".sam")) else None
    return match["sample"] if match else path
