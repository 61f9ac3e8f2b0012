"""What the supervised networks do before they train: check settings, number and weigh classes."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets

from ordomics.errors import InputError, OptionError
from ordomics.options import option

ClassWeight = Mapping[Any, float] | str | None


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_number(name: str, value: Any, *, zero: bool, below: float = math.inf) -> None:
    """Require a number above 0, or 0 itself where `zero` allows it. `name` opens the message."""
    if isinstance(value, Real) and (0 < float(value) < below or (zero and value == 0)):
        return
    limits = "of at least 0" if zero else "above 0"
    if below < math.inf:
        limits += f" and below {below:g}"
    raise OptionError(f"{name} must be a finite number {limits}, not {value!r}.")


def number_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them."""
    if y.dtype.kind not in "biuU":  # These are classes for certain, and the check is slow.
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"All samples are of one class, {classes[0]}. Give at least two classes.")
    # pandas hands strings over as objects, and fitted attributes are to be plain arrays.
    return np.array(classes.tolist()) if classes.dtype == object else classes, codes


def weigh_classes(class_weight: ClassWeight, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The weight of one sample of each class, scaled so that the samples average 1."""
    if class_weight is None:
        weights = np.ones(len(classes))
    elif isinstance(class_weight, Mapping):
        weights = _given_weights(class_weight, classes.tolist())
    elif isinstance(class_weight, str) and class_weight == "balanced":
        # Held-out samples may lack a class.
        weights = 1 / np.maximum(np.bincount(codes, minlength=len(classes)), 1)
    else:
        raise OptionError(
            f"{option('class_weight')} must be 'balanced', None or a dictionary, "
            f"not {class_weight!r}."
        )
    return weights / weights[codes].mean()


def _given_weights(given: Mapping[Any, float], classes: list[Any]) -> np.ndarray:
    # A fold may lack a class, so a spare key is an error only where it looks like a misspelling.
    spare = [label for label in given if label not in classes]
    if spare and not all(label in given for label in classes):
        raise OptionError(
            f"{option('class_weight')} names {spare[0]!r}, but the classes are {classes}."
        )
    for label, weight in given.items():
        check_number(f"{option('class_weight')} of {label!r}", weight, zero=False)
    return np.array([given.get(label, 1) for label in classes], dtype=float)
