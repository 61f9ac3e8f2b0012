"""``demo``."""

import ordomics
from ordomics.cli.mining import summary
from ordomics.cli.options import Output
from ordomics.demo import LEUKAEMIA


def demo(*, output: Output) -> None:
    """Discover biclusters in leukaemia data that comes with ordomics."""
    with output.arguments() as arguments:
        result = ordomics.discover(LEUKAEMIA, normalize="none", **arguments)
    output.summarise(*summary(result))
