"""`predict_sensor`, as users call it."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from ordomics.classify.applying import (
    ModelLike,
    apply_model,
    open_model,
    read_new_samples,
)
from ordomics.classify.recipe import MOST_MISSING
from ordomics.classify.result import Predictions
from ordomics.classify.trained import Trained
from ordomics.errors import InputError, OptionError
from ordomics.io.labels import LabelsLike
from ordomics.io.names import quoted
from ordomics.prepare.labelled import Samples, column_of
from ordomics.report.classification import write_classification_report
from ordomics.results.folder import RunRecord
from ordomics.results.result import REPORT
from ordomics.results.run import JobOptions, Run, take_options
from ordomics.sensor.grid import parse_grid
from ordomics.sensor.photos import read_sensor
from ordomics.sensor.responses import spot_names
from ordomics.sensor.sheet import is_sample_sheet
from ordomics.sensor.train import RESPONSES, recorded_settings, responses_of

_PHOTO_OPTIONS = ["before", "after", "corners", "after_corners", "layout", "blank", "correct_light"]


def predict_sensor(
    model: ModelLike,
    data: Any = None,
    *,
    grid: str | tuple[int, int] | None = None,
    labels: LabelsLike | None = None,
    label_column: str | None = None,
    threshold: float | None = None,
    max_missing: float = MOST_MISSING,
    **options: Any,
) -> Predictions:
    """Name each sample's gas, or answer unknown.

    Args:
        model: The result of `train_sensor`, its folder, or its ``model.ordomics``.
        data: Responses, as for `train_sensor`, or a sample sheet of photos.
        grid: For photos. By default that of the training photos, or else a square.
        **options: ``before`` and ``after`` in place of ``data``, the other options of
            `read_sensor`, and those of `predict`.

    Pairs of photos that cannot be read are named in ``run["failures"]``.
    """
    job = Run("sensor predict", **take_options(options, JobOptions.__annotations__))
    photos, data = take_options(options, _PHOTO_OPTIONS), responses_of(data)
    with job:
        with job.stage("read"):
            trained, source = open_model(model, "sensor train")
            reading: RunRecord = {"inputs": [], "notes": [], "failures": []}
            if data is None or (isinstance(data, Path) and is_sample_sheet(data)):
                if options.keys() - {"samples_in_rows"}:
                    raise OptionError("photos take no options for reading a table of responses.")
                photos = _photo_settings(trained, grid, photos)
                shared: dict[str, Any] = {"threads": job.threads, "progress": job.progress}
                responses = read_sensor(data, report=False, **photos, **shared)
                data, reading = responses.folder / RESPONSES, responses.run
                (job.files / RESPONSES).write_bytes(data.read_bytes())
            elif photos:
                raise OptionError("a table of responses takes no options for photos.")
            options["samples_in_rows"] = True
            samples = read_new_samples(trained, data, options, labels, label_column)
        if reading["inputs"]:
            notes = reading["notes"] + reading["failures"]
            sources = [samples.labels.source] if samples.labels else []
            samples = samples._replace(sources=sources, notes=notes)
        as_read = recorded_settings(data)
        samples = _blanks_unscored(samples, as_read.get("blank"))
        samples.notes.extend(_mismatches(trained.photo_settings, as_read))
        options.update(label_column=label_column, threshold=threshold, max_missing=max_missing)
        run, evidence = apply_model(
            job, job.staging, (trained, source), samples, options | photos | as_read
        )
        run |= {"inputs": reading["inputs"] + run["inputs"], "failures": reading["failures"]}
        if job.wants_report:
            write_classification_report(job.files / REPORT, run=run, feature="feature", **evidence)
        return job.publish(Predictions, run)


def _blanks_unscored(samples: Samples, blank: str | None) -> Samples:
    """A blank has its own change taken off, so it would be called right whatever it showed."""
    if blank is None or samples.labels is None:
        return samples
    names = samples.matrix.columns
    in_sheet = zip(
        names, column_of(samples.matrix.sample_annotations, "label") or names, strict=True
    )
    values = tuple(
        "" if blank in own else label
        for own, label in zip(in_sheet, samples.labels.values, strict=True)
    )
    note = f"The blank, {quoted(blank)}, is not scored: its own change was subtracted from it."
    return samples._replace(
        labels=replace(samples.labels, values=values), notes=[*samples.notes, note]
    )


def _mismatches(trained: dict[str, Any], new: dict[str, Any]) -> list[str]:
    steps = {"blank": "a blank subtracted", "correct_light": "the light corrected"}
    return [
        f"The {'training' if trained[name] else 'new'} photos had {step} and the others did not, "
        "so the calls may be wrong. Read both alike."
        for name, step in steps.items()
        if trained and new and bool(trained[name]) != bool(new[name])
    ]


def _photo_settings(trained: Trained, grid: Any, given: dict[str, Any]) -> dict[str, Any]:
    settings, n_spots = trained.photo_settings | given, len(spot_names(trained.genes))
    if not n_spots:
        raise InputError("the model was not trained on colour spots, so it cannot read photos.")
    side = math.isqrt(n_spots)
    settings["grid"] = grid or settings.get("grid") or (side**2 == n_spots and (side, side))
    if not settings["grid"] or math.prod(parse_grid(settings["grid"])) != n_spots:
        raise OptionError(f"--grid must give the rows and columns of the model's {n_spots} spots.")
    return settings
