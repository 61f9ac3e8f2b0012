"""``demo``."""

from dataclasses import replace

import ordomics
from ordomics.cli.mining import summary
from ordomics.cli.options import Output
from ordomics.demo import LEUKAEMIA, LEUKAEMIA_LABELS


def demo(*, output: Output) -> None:
    """Show what ordomics does, on the data that comes with it."""
    with output.arguments() as arguments:
        result = ordomics.discover(LEUKAEMIA, normalize="none", **arguments)
    output.summarise("== discover, on real leukaemia data", *summary(result))
    _classify(output)


def _within(output: Output, name: str) -> Output:
    return replace(output, out=output.out / name)


def _classify(output: Output) -> None:
    table = ordomics.read_matrix(LEUKAEMIA).to_frame()
    new = table.columns[3::4]
    part = _within(output, "train")
    with part.arguments() as arguments:
        model = ordomics.train(table.drop(columns=new), LEUKAEMIA_LABELS, **arguments)
    part.summarise("\n== train, on three quarters of its samples", *model.run["summary"])
    part = _within(output, "predict")
    with part.arguments() as arguments:
        calls = ordomics.predict(model, table[new], labels=LEUKAEMIA_LABELS, **arguments)
    part.summarise("\n== predict, on the others", *calls.run["summary"])
