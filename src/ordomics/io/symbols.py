"""Which annotation holds the genes' symbols."""

import re
from collections.abc import Mapping, Sequence

_SYMBOL_HEADING = re.compile("symbol|(gene|feature).?name", re.IGNORECASE)
_VAGUE_HEADING = re.compile("name|description", re.IGNORECASE)
_SYMBOL = re.compile(r"\S{1,20}( /// .*)?")
_NO_SYMBOL = {"", "na", "NA", "---", "-"}


def find_symbols(ids: Sequence[str], annotations: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """GCT and PCL files keep symbols under "Description" or "NAME", but often sentences instead.

    >>> find_symbols(["7157", "ACT1", "1"], {"Description": ["TP53", "ACT1", "na"]})
    ('TP53', '', '')
    """
    headings = [*filter(_SYMBOL_HEADING.search, annotations)]
    for heading in (*headings, *filter(_VAGUE_HEADING.fullmatch, annotations)):
        texts = [text for text in annotations[heading] if text not in _NO_SYMBOL]
        if texts and sum(bool(_SYMBOL.fullmatch(text)) for text in texts) > 0.8 * len(texts):
            pairs = zip(ids, annotations[heading], strict=True)
            return tuple("" if text in _NO_SYMBOL or text == name else text for name, text in pairs)
    return ("",) * len(ids)
