"""What a run did, in sentences for a paper's methods section."""

from ordomics import __version__
from ordomics.io.matrix import Matrix
from ordomics.opsm.settings import Groups, Steps, Thresholds

SIGNIFICANCE = (
    "log10 p bounds the chance that any order of this many conditions would have this many genes, "
    "if every gene's values were shuffled at random (Ben-Dor et al. 2003). It allows for the "
    "search over all orders: -3 means at most 1 in 1,000, and 0 means no evidence. It takes "
    "conditions to be independent and alike, so replicates, or samples that are higher overall, "
    "make it look better than it is."
)

_KINDS = {"closed": "All closed", "maximal": "All maximal", "all": "All"}


def mine_methods(matrix: Matrix, wanted: Thresholds, steps: Steps) -> str:
    columns = f"at least {wanted.min_cols}"
    if wanted.max_cols is not None:
        columns = f"{wanted.min_cols} to {wanted.max_cols}"
    return (
        f"{_KINDS[wanted.kind]} order-preserving biclusters of at least {wanted.min_rows} genes "
        f"and {columns} conditions were found by exact search {_where(matrix)}. {_steps(steps)}"
    )


def deep_methods(matrix: Matrix, wanted: Groups, steps: Steps) -> str:
    groups = f"All groups of {wanted.rows} genes that share an order of at least {wanted.min_cols}"
    if wanted.top is not None:
        groups = f"The {wanted.top} groups of {wanted.rows} genes that share the longest orders of"
    return f"{groups} conditions were found by exact search {_where(matrix)}. {_steps(steps)}"


def _where(matrix: Matrix) -> str:
    n_rows, n_cols = matrix.shape
    return f"in a matrix of {n_rows:,} genes and {n_cols:,} conditions, with ordomics {__version__}"


def _steps(steps: Steps) -> str:
    moves = "rose at every step, or fell at every step" if steps.mirror else "rose at every step"
    gap = f", by more than {steps.min_gap}" if steps.min_gap else ""
    ties = {"strict": "never counted as a step", "break": "were ordered by their columns' position"}
    missing = {"skip": "never counted as a step", "zero": "were set to zero"}
    return (
        f"A gene followed an order of conditions if its values {moves}{gap}. "
        f"Equal values {ties[steps.ties]}. Missing values {missing[steps.missing]}."
    )
