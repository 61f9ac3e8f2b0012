"""The cells of workbooks and DataFrames as the text that a user sees."""

from typing import Any

import numpy as np


def cell_text(cell: object) -> str:
    """Whole numbers lose the point that storage gave them, so that 7157.0 matches the id 7157."""
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    return str(cell).strip()


def column_texts(series: Any) -> tuple[str, ...]:
    """Missing cells become empty."""
    cells = series.to_numpy() if series.dtype.kind == "f" else series.astype(object)
    return tuple(
        "" if is_missing else cell_text(cell)
        for cell, is_missing in zip(cells, series.isna(), strict=True)
    )
