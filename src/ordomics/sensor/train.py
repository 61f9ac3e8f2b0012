"""`train_sensor`, as users call it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from ordomics.classify.course import Course, Evaluation
from ordomics.classify.recipe import Preset
from ordomics.classify.result import Training
from ordomics.errors import InputError
from ordomics.io.labels import LabelsLike
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed
from ordomics.io.tsv import write_tsv
from ordomics.options import check_choice
from ordomics.prepare.labelled import read_samples, split_options
from ordomics.report.recognition import write_recognition_report
from ordomics.results.folder import read_run
from ordomics.results.result import REPORT, Result
from ordomics.results.run import JobOptions, Run, take_options, take_settings
from ordomics.sensor.comparison import Survey, compare, survey
from ordomics.sensor.gas_model import GasClassifier
from ordomics.sensor.methods import paper_methods
from ordomics.sensor.responses import spot_names
from ordomics.sensor.sheet import is_sample_sheet

RESPONSES = "responses.tsv"
SPOTS = "sensitive_spots.tsv"


def train_sensor(
    responses: Any,
    labels: LabelsLike | None = None,
    *,
    label_column: str = "label",
    preset: Preset | None = None,
    **options: Any,
) -> Training:
    """Fit a model that recognises gases, and evaluate it beside the paper's three methods.

    Args:
        responses: A table with one sample a row, as a path or a DataFrame, or the result of
            `read_sensor`. Its ``meta_*`` columns and its ``groups`` column are no features.
        labels: The samples' classes, as for `train`, if the table does not hold them.
        label_column: The column that does.
        preset: "paper" uses the spots' magnitudes, 8 hidden units and one coded output.
        **options: ``folds``, ``groups``, ``permutations``, ``threshold``, and those for reading
            and for output, as for `train`.
    """
    job = Run("sensor train", **take_options(options, JobOptions.__annotations__))
    plan = take_settings(options, Evaluation)
    if preset is not None:
        check_choice("preset", preset, Preset)
    with job:
        with job.stage("read"):
            table = responses_of(responses)
            if isinstance(table, Path) and is_sample_sheet(table):
                raise InputError(
                    f"{table} holds no responses. Run sensor read on the photos, and train on the "
                    "responses.tsv that it writes."
                )
            samples = read_samples(
                table,
                *split_options(options | {"samples_in_rows": True}),
                labels=labels,
                label_column=label_column,
                groups=plan.groups,
                need_labels=True,
            )
        samples = samples._replace(matrix=_spots_in_order(samples.matrix))
        course, spots = Course(job, samples, plan), spot_names(samples.matrix.rows)
        channels = 3 if spots else 1
        course.fit(GasClassifier(channels, preset, job.seed), label_column)
        course.trained.photo_settings.update(recorded_settings(table))
        methods = paper_methods(channels, preset, job.seed, len(course.truth))
        with job.stage("compare"), threadpool_limits(1):
            found = survey(course.trial, spots or list(samples.matrix.rows), channels, methods[0])
            if course.folds:
                course.evidence["metrics"]["methods"] = [
                    compare(course.trial, course.folds, course.names, channels, method)
                    for method in methods
                ]
        write_tsv(job.files / SPOTS, *_spot_table(found, course.names.classes))
        run = course.write(job.staging, {"preset": preset, "label_column": label_column} | options)
        if job.wants_report:
            write_recognition_report(job.files / REPORT, run, found, **course.evidence)
        return job.publish(Training, run)


def responses_of(data: Any) -> Any:
    """The table of a result of `read_sensor` or of its folder; anything else as it is."""
    given = data.folder if isinstance(data, Result) else data
    if not isinstance(given, str | PathLike):
        return data
    path = Path(given).expanduser()
    return path / RESPONSES if (path / RESPONSES).is_file() else path


def _spots_in_order(matrix: Matrix) -> Matrix:
    """R, G and B of each spot in turn, if the table is one of colour spots."""
    stems = dict.fromkeys(name[:-2] for name in matrix.rows if name.endswith("_R"))
    wanted = [f"{stem}_{channel}" for stem in stems for channel in "RGB"]
    if 2 * len(set(wanted) & set(matrix.rows)) <= len(matrix.rows):
        return matrix
    if odd := sorted(set(wanted) ^ set(matrix.rows)):
        raise InputError(
            f"the table has colour spots, but these columns are extra or absent: {listed(odd)}. "
            "Give each spot R, G and B. Name other columns meta_..., or use --ignore-column."
        )
    values = matrix.values[[matrix.rows.index(name) for name in wanted]]
    return replace(matrix, values=values, rows=tuple(wanted), gene_annotations={})


def recorded_settings(table: Any) -> dict[str, Any]:
    """How the photos were read, if the run that read them lies beside its table."""
    if isinstance(table, Path) and table.name == RESPONSES:
        with suppress(InputError, KeyError):
            options = read_run(table.parent)["options"]
            return {name: options[name] for name in ("grid", "blank", "correct_light")}
    return {}


def _spot_table(found: Survey, classes: Sequence[str]) -> tuple[list[str], list[list[Any]]]:
    rows = [
        [name, spot, float(score), "yes" if is_kept else "no"]
        for name, scores, template in zip(classes, found.scores, found.templates, strict=True)
        for spot, score, is_kept in zip(found.spots, scores, template, strict=True)
    ]
    return ["label", "spot", "score", "sensitive"], rows
