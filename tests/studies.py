"""A study from its columns alone."""

import dataclasses

import numpy as np
import pandas as pd

from ordomics import read_matrix
from ordomics.study.options import StudyOptions
from ordomics.study.study import Study


def study_of(columns, *, are_cells=False, **options):
    annotations = {heading: tuple(map(str, cells)) for heading, cells in columns.items()}
    matrix = read_matrix(np.zeros((1, len(next(iter(annotations.values()))))))
    described = StudyOptions.among(dict.fromkeys(vars(StudyOptions())) | options)
    matrix = dataclasses.replace(matrix, sample_annotations=annotations)
    return Study(matrix, described, are_cells=are_cells)


def followed_cohort():
    """Two modules, of which the first multiplies the hazard by e for each standard deviation."""
    random = np.random.default_rng(0)
    levels, values = random.normal(size=(2, 60)), random.normal(size=(150, 60))
    values[:30] += 2.5 * np.repeat(levels, 15, axis=0)
    times, ends = random.exponential(20 * np.exp(-levels[0])), random.uniform(10, 60, 60)
    columns = {"<OS> months": np.minimum(times, ends).round(1), "<OS> status": times < ends}
    sheet = pd.DataFrame(columns | {"sex": [*"fm"] * 30}).add_prefix("s", axis=0)
    return pd.DataFrame(values, columns=sheet.index).add_prefix("g", axis=0), sheet
