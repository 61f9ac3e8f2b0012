"""The ``demo`` command, which runs the others on the data that comes with ordomics."""

from dataclasses import replace

import ordomics
from ordomics.cli.mining import summary
from ordomics.cli.options import Output
from ordomics.demo import LEUKAEMIA, LEUKAEMIA_GENES, LEUKAEMIA_LABELS

_PARTS = {
    "train": "Training a classifier",
    "predict": "Calling new samples",
    "sensor-photos": "Simulated sensor photos",
    "sensor-read": "Reading the photos",
    "sensor-train": "Training on the responses",
    "sensor-predict": "Recognising gases",
}
_STORY = (
    "These are 38 bone marrows of patients with acute leukaemia (Golub et al. 1999), and the "
    "search saw no diagnosis. Look for the T-cell genes (CD3G, CD2, ZAP70), the B-cell genes "
    "(CD79B, CD24, POU2AF1) and the myeloid genes (SPI1, MNDA, FCER1G). Each set is high in its "
    "own leukaemia: T-cell ALL, B-cell ALL or AML."
)


def demo(*, output: Output) -> None:
    """Show what ordomics does, on the data that comes with it."""
    from ordomics.report.page import introducing

    parts = {text: f"{name}/report.html" for name, text in _PARTS.items()}
    with output.arguments() as arguments, introducing(parts, _STORY):
        result = ordomics.discover(
            LEUKAEMIA,
            id_map=LEUKAEMIA_GENES,
            samples=LEUKAEMIA_LABELS,
            normalize="none",
            **arguments,
        )
    # A run's advice is about options, which the demo does not take.
    lines = [line for line in summary(result) if line not in result.record.advice]
    output.summarise("== discover, on real leukaemia data", *lines, _STORY)
    others = {text: f"../{path}" for text, path in parts.items()}
    with introducing({"← Back to the demo's biclusters": "../report.html"} | others):
        _classify(output)
        _sense(output)


def _within(output: Output, name: str) -> Output:
    return replace(output, folder=output.out / name)


def _classify(output: Output) -> None:
    table = ordomics.read_matrix(LEUKAEMIA, id_map=LEUKAEMIA_GENES).to_frame()
    new = table.columns[3::4]
    part = _within(output, "train")
    with part.arguments() as arguments:
        model = ordomics.train(table.drop(columns=new), LEUKAEMIA_LABELS, **arguments)
    part.summarise("\n== train, on three quarters of its samples", *model.record.summary)
    part = _within(output, "predict")
    with part.arguments() as arguments:
        calls = ordomics.predict(model, table[new], labels=LEUKAEMIA_LABELS, **arguments)
    part.summarise("\n== predict, on the others", *calls.record.summary)


def _sense(output: Output) -> None:
    photos = _within(output, "sensor-photos")
    with photos.arguments() as arguments:
        ordomics.simulate_sensor(**arguments)
    part = _within(output, "sensor-read")
    with part.arguments() as arguments:
        responses = ordomics.read_sensor(photos.out / "train.tsv", grid="6x6", **arguments)
    part.summarise("\n== sensor read, on simulated photos", *responses.record.summary)
    part = _within(output, "sensor-train")
    with part.arguments() as arguments:
        model = ordomics.train_sensor(responses, **arguments)
    part.summarise("\n== sensor train, on those simulated responses", *model.record.summary)
    part = _within(output, "sensor-predict")
    with part.arguments() as arguments:
        calls = ordomics.predict_sensor(model, photos.out / "test.tsv", **arguments)
    part.summarise("\n== sensor predict, on other simulated photos", *calls.record.summary)
