"""``demo``."""

import ordomics
from ordomics.cli.mining import summary
from ordomics.cli.options import Output
from ordomics.demo import LEUKAEMIA


def demo(*, output: Output) -> None:
    """Mine the leukaemia data that comes with ordomics."""
    with output.arguments() as arguments:
        result = ordomics.mine(LEUKAEMIA, min_rows=60, min_cols=6, **arguments)
    output.summarise(*summary(result))
