"""What the user says about the study, checked as it is set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from ordomics.errors import OptionError
from ordomics.options import option

NONE = "none"
"""In place of a column's name, this turns off what the headings suggest."""

SLOPE = ":number"

Headings: TypeAlias = str | Sequence[str]
Choices: TypeAlias = str | Sequence[str] | Mapping[str, Any]


@dataclass
class StudyOptions:
    """The keywords of `discover` and `score` that describe the study."""

    subject: str | None = None
    block_by: tuple[str, ...] = ()
    survival: tuple[str, ...] = ()
    only: tuple[str, ...] = ()

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """Pick them by name from a public function's ``locals()``."""
        subject, only = keywords["subject"], keywords["only"]
        if not isinstance(subject, str | None):
            raise OptionError(f"{option('subject')} must be a column's name, not {subject!r}.")
        if isinstance(only, Mapping):
            only = [
                f"{heading}={value}"
                for heading, values in only.items()
                for value in (values if isinstance(values, list | tuple | set) else [values])
            ]
        blocks, survival = (_texts(name, keywords[name]) for name in ("block_by", "survival"))
        options = cls(subject, blocks, survival, _texts("only", only))
        if len(survival) not in (0, 2):
            raise OptionError(f"{option('survival')} must name two columns: a time and an event.")
        if wrong := [choice for choice in options.only if "=" not in choice]:
            raise OptionError(f"{option('only')} must be COLUMN=VALUE, not {wrong[0]!r}.")
        return options

    @property
    def headings(self) -> list[str]:
        """The columns that the options name."""
        blocks = (heading.removesuffix(SLOPE) for heading in self.block_by)
        named = (self.subject, *blocks, *self.survival, *self.chosen)
        return [heading for heading in named if heading is not None and heading != NONE]

    @property
    def chosen(self) -> dict[str, list[str]]:
        """By heading, the values of `only`."""
        chosen: dict[str, list[str]] = {}
        spelt: dict[str, str] = {}
        for heading, _, value in (choice.partition("=") for choice in self.only):
            chosen.setdefault(
                spelt.setdefault(heading.strip().casefold(), heading.strip()), []
            ).append(value)
        return chosen

    def given(self) -> dict[str, Any]:
        """The options that are set, for the record of a run."""
        return {name: value for name, value in vars(self).items() if value}


def _texts(keyword: str, value: Any) -> tuple[str, ...]:
    texts = () if value is None else value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise OptionError(f"{option(keyword)} must be text, or a list of texts, not {value!r}.")
    return tuple(dict.fromkeys(texts))
