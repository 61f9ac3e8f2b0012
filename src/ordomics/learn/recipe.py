"""The settings of training, checked as they are made. The command line imports this early."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Literal, Self, get_args

from ordomics.errors import OptionError
from ordomics.options import check_choice, option, whole_number

Model = Literal["auto", "bp", "pnn", "som", "order"]
CurveModel = Literal["auto", "line", "log-line", "langmuir", "4pl", "5pl", "pls"]
Preset = Literal["paper"]
Log = Literal["auto", "yes", "no"]
Trainer = Literal["auto", "lm", "lbfgs", "adaptive", "momentum"]
Init = Literal["nguyen-widrow", "uniform"]
Hidden = int | str | Sequence[int]

FOLDS = 5
THRESHOLD = 0.9
SPECIFICITY = 0.95
MAX_MISSING = 0.3
"""The share of the genes that a model rests on that a sample may lack."""

_PAPER = {
    "genes": 0,
    "components": 10,
    "hidden": 12,
    "trainer": "lm",
    "init": "uniform",
    "epochs": 1000,
    "learning_rate": 0.3,
    "momentum": 0.95,
    "goal": 1e-6,
    "min_gradient": 1e-20,
    "weight_decay": 0.0,
    "validation_fraction": 0.0,
}
_BP_SETTINGS = [name for name in _PAPER if name not in ("genes", "components", "hidden")]
_ON_COMPONENTS = tuple(name for name in get_args(Model) if name != "order")
_USED_BY = dict.fromkeys(["hidden", *_BP_SETTINGS], ("auto", "bp")) | {
    "genes": _ON_COMPONENTS,
    "components": _ON_COMPONENTS,
    "spread": ("pnn",),
    "rules": ("auto", "order"),
    "rule_length": ("auto", "order"),
}
_LEAST = {"panel": 1, "genes": 0, "components": 1, "rules": 1, "rule_length": 2}


def check_share(keyword: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise OptionError(f"{option(keyword)} must lie between 0 and 1, not {value!r}.")
    return float(value)


def hidden_sizes(hidden: Any) -> list[int]:
    """The sizes of the hidden layer to try.

    >>> hidden_sizes("2:5"), hidden_sizes(12), hidden_sizes(range(3, 5))
    ([2, 3, 4, 5], [12], [3, 4])
    """
    if isinstance(hidden, str) and (span := re.fullmatch(r"(\d{1,4})(?::(\d{1,4}))?", hidden)):
        hidden = range(int(span[1]), int(span[2] or span[1]) + 1)
    sizes = list(hidden) if isinstance(hidden, range | list | tuple) else [hidden]
    if not sizes or isinstance(hidden, str):
        raise OptionError(
            f"{option('hidden')} must be a size, such as 12, or a rising range, such as 2:20."
        )
    return [whole_number("hidden", size, 1) for size in sizes]


@dataclass
class Recipe:
    """The keywords of `train` that shape the model. None leaves a matter to the defaults."""

    model: Model = "auto"
    preset: Preset | None = None
    log: Log = "auto"
    panel: int | None = None
    genes: int | None = None
    components: int | None = None
    hidden: Any = None
    trainer: Trainer | None = None
    init: Init | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    momentum: float | None = None
    goal: float | None = None
    min_gradient: float | None = None
    weight_decay: float | None = None
    validation_fraction: float | None = None
    spread: float | None = None
    rules: int | None = None
    rule_length: int | None = None

    def __post_init__(self) -> None:
        check_choice("model", self.model, Model)
        check_choice("log", self.log, Log)
        if self.preset is not None:
            check_choice("preset", self.preset, Preset)
            if self.model not in ("auto", "bp"):
                raise OptionError(
                    f"{option('preset', 'paper')} is a BP network, "
                    f"not {option('model', self.model)}."
                )
            self.model = "bp"
            vars(self).update({k: v for k, v in _PAPER.items() if getattr(self, k) is None})
        for name, models in _USED_BY.items():
            if getattr(self, name) is not None and self.model not in models:
                raise OptionError(
                    f"{option(name)} does not apply to {option('model', self.model)}."
                )
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None:
                setattr(self, name, whole_number(name, value, least))
        if self.hidden is not None:
            self.hidden = hidden_sizes(self.hidden)

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        return cls(**{each.name: keywords[each.name] for each in fields(cls)})

    @property
    def is_linear(self) -> bool:
        """The default is, unless a setting of the BP network asks for that in its place."""
        return self.model == "auto" and not self.given(*_PAPER)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def network_settings(self) -> dict[str, Any]:
        """The keywords of `BPClassifier`, other than the hidden size."""
        unweighted = {"class_weight": None} if self.preset else {}
        return self.given(*_BP_SETTINGS) | unweighted


@dataclass
class EvaluationOptions:
    """How a model is cross-validated, and above which probability its calls are accepted."""

    folds: int = FOLDS
    groups: str | None = None
    permutations: int = 0
    threshold: float = THRESHOLD

    def __post_init__(self) -> None:
        self.folds = whole_number("folds", self.folds, 0)
        self.permutations = whole_number("permutations", self.permutations, 0)
        self.threshold = check_share("threshold", self.threshold)
        if self.folds == 1 or (self.permutations and not self.folds):
            raise OptionError(
                f"{option('folds')} must be at least 2, or 0 without {option('permutations')}."
            )


@dataclass
class Diagnosis:
    """The specificity at which sensitivities are read, and the prevalence of predictive values."""

    specificity: float = SPECIFICITY
    prevalence: float | None = None

    def __post_init__(self) -> None:
        self.specificity = check_share("specificity", self.specificity)
        if self.prevalence is not None:
            self.prevalence = check_share("prevalence", self.prevalence)
        for keyword, value in vars(self).items():
            if value in (0, 1):
                raise OptionError(f"{option(keyword)} must be above 0 and below 1, not {value}.")
