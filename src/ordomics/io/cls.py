"""The class files of GSEA and GenePattern, which list labels in the order of the samples."""

import re
from typing import NamedTuple

from ordomics.errors import InputError
from ordomics.io.names import listed, quoted, tell_apart
from ordomics.io.text import split_lines

_START = re.compile(r"\s*([0-9]+[ \t]+[0-9]+[ \t]+1|#numeric)[ \t]*([\r\n]|\Z)")


class Classes(NamedTuple):
    columns: dict[str, list[str]]
    """The classes under "label", or each of several numeric profiles under its name."""
    notes: list[str]


def is_cls(text: str) -> bool:
    return _START.match(text) is not None


def parse_cls(text: str, origin: str) -> Classes:
    first, *lines = filter(None, map(str.strip, split_lines(text)))
    if first == "#numeric":
        return _parse_profiles(lines, origin)
    if len(lines) < 2 or not lines[0].startswith("#"):
        raise InputError(
            f"{origin} starts like a CLS file, but lacks its line of class names ('# ALL AML') or "
            "the line of labels below that. Check that it is complete."
        )
    names = _fields(lines[0][1:])
    labels = [label for line in lines[1:] for label in _fields(line)]
    n_samples, n_classes, _ = first.split()
    if [n_samples.lstrip("0"), n_classes.lstrip("0")] != [str(len(labels)), str(len(set(names)))]:
        raise InputError(
            f"{origin} announces {n_samples} samples of {n_classes} classes, but has "
            f"{len(labels):,} labels and names {len(set(names)):,} classes. Check that it is "
            "complete, and that no name holds a space."
        )
    return _name_classes(labels, names, origin)


def _fields(line: str) -> list[str]:
    fields = line.split("\t" if "\t" in line.strip() else None)
    return [field.strip() for field in fields if field.strip()]


def _name_classes(labels: list[str], names: list[str], origin: str) -> Classes:
    used = list(dict.fromkeys(labels))
    if set(used) <= set(names):
        return Classes({"label": labels}, [])
    # GenePattern gives the first name to 0, and GSEA gives it to the label that comes first.
    numbers = list(map(str, range(len(names) + 1)))
    if len(used) <= len(names) and used in (numbers[: len(used)], numbers[1:]):
        meaning = dict(zip(used, names, strict=False))
        key = ", ".join(f"{number} is {quoted(name)}" for number, name in meaning.items())
        return Classes({"label": [meaning[label] for label in labels]}, [f"In {origin}, {key}."])
    raise InputError(
        f"{origin} names the classes {listed(names)}, but its labels are {listed(used)}, in "
        "that order, so it is in doubt which label is which class. "
        "Write the classes' names in the line of labels."
    )


def _parse_profiles(lines: list[str], origin: str) -> Classes:
    if not (lines and lines[0].startswith("#")):
        raise InputError(
            f"{origin} is a numeric CLS file, but has no '#name' line below '#numeric'. "
            "Put one above each line of numbers."
        )
    names: list[str] = []
    profiles: list[list[str]] = []
    for line in lines:
        if line.startswith("#"):
            names.append(line[1:].strip())
            profiles.append([])
        else:
            profiles[-1] += line.split()
    note = f"{origin} is a numeric CLS file. Each distinct number in it is a class of its own."
    headings = tell_apart(names) if len(names) > 1 else ("label",)
    return Classes(dict(zip(headings, profiles, strict=True)), [note])
