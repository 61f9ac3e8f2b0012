"""Which columns of a table of responses belong to one spot, and which dye that spot holds."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Annotated, Self

import numpy as np

from ordomics.errors import InputError
from ordomics.io.matrix import Matrix
from ordomics.io.names import listed, respell
from ordomics.options import option
from ordomics.prepare.labelled import Samples
from ordomics.results.archive import Checks, Key, Shape
from ordomics.results.folder import Folder
from ordomics.sensor.photos.layout import read_layout

_COLOUR = r"(?:d|\u0394|\u2206|delta)?[\s_.-]*(?P<colour>red|green|blue|[rgb])"
# Each is tried in turn on all headings, since "Blue1_R" or "dye1_dR" could be read in two ways.
_COLOUR_HEADINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<spot>.+)[\s_.-](?P<colour>[rgb])",
        rf"(?P<spot>.+?)[\s_.(-]+{_COLOUR}\)?",
        rf"(?P<spot>.*\d){_COLOUR}",
        rf"{_COLOUR}[\s_.-]*(?P<spot>.+)",
    )
]
_MEASURE = re.compile(r"(.+)[\s_.]([^\s_.]+)")


@dataclass(frozen=True)
class SensorArray:
    """The spots, or other sensors, behind a model's features."""

    spots: Annotated[tuple[str, ...], Shape("spots")]
    dyes: Annotated[tuple[str, ...], Shape("spots")]
    """A name for each spot, or an empty text."""
    spot_of: Annotated[tuple[int, ...], Key("spot_of_feature"), Shape("features")]
    """For each feature, the position of its spot."""
    channels: int = 1
    """How many neighbouring features make one response, whose length is its magnitude."""

    @classmethod
    def of(cls, features: Sequence[str]) -> Self:
        """Columns share a spot if their headings say so, and all spots have the same measures.

        >>> SensorArray.of(["co_peak", "h2_peak", "co_slope", "h2_slope"]).spot_of
        (0, 1, 0, 1)
        >>> SensorArray.of(["Dye1 dR", "Dye1 dG", "Dye1 dB"]).spots
        ('Dye1',)
        """
        colours = colour_channels(features)
        own = [spot for spot, _ in colours] or _sensors(features)
        places = {spot: place for place, spot in enumerate(dict.fromkeys(own))}
        spot_of = tuple(places[spot] for spot in own)
        return cls(tuple(places), ("",) * len(places), spot_of, 3 if colours else 1)

    def with_dyes(self, dyes: Mapping[str, str]) -> Self:
        pairs = zip(self.spots, self.dyes, strict=True)
        return replace(self, dyes=tuple(dyes.get(spot) or dye for spot, dye in pairs))

    def over_time(self, n_times: int) -> Self:
        """Each feature becomes ``n_times`` neighbouring ones."""
        spot_of = tuple(spot for spot in self.spot_of for _ in range(n_times))
        return replace(self, spot_of=spot_of, channels=self.channels * n_times)

    def numbers(self) -> list[int]:
        """The number by which a layout knows each spot: that in its name, or else its place."""
        found = [re.fullmatch(r"\D*(\d{1,4})", spot) for spot in self.spots]
        numbers = [int(each[1]) for each in found if each]
        is_numbered = len(set(numbers) - {0}) == len(self.spots)
        return numbers if is_numbered else list(range(1, len(self.spots) + 1))

    def _checks(self) -> Checks:
        return {"spot_of_feature": set(self.spot_of) == set(range(len(self.spots)))}


def colour_channels(features: Sequence[str]) -> list[tuple[str, str]]:
    """Each feature's spot and "R", "G" or "B", if every spot has all three. Otherwise nothing.

    >>> colour_channels(["dR1", "dG1", "dB1"])
    [('1', 'R'), ('1', 'G'), ('1', 'B')]
    """
    for heading in _COLOUR_HEADINGS:
        found = filter(None, map(heading.fullmatch, features))
        pairs = [(each["spot"], each["colour"][0].upper()) for each in found]
        if len(set(pairs)) == len(features) == 3 * len(dict(pairs)):
            return pairs
    return []


def spots_in_order(matrix: Matrix) -> Matrix:
    """R, G and B of each spot in turn, if the table is one of colour spots."""
    if not (colours := colour_channels(matrix.rows)):
        _refuse_odd_columns(matrix.rows)
        return matrix
    row_of = {pair: row for row, pair in enumerate(colours)}
    order = [row_of[spot, colour] for spot in dict(colours) for colour in "RGB"]
    rows = tuple(matrix.rows[row] for row in order)
    return replace(matrix, data=matrix.values[order], rows=rows, gene_annotations={})


def as_named(headings: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """The headings as ``known`` spells them, where only case or the way to name a colour differs.

    >>> as_named(["S1 dR", "S1 dG", "S1 dB"], ["s1_R", "s1_G", "s1_B"]), as_named(["CO"], ["co"])
    (('s1_R', 's1_G', 's1_B'), ('co',))
    """

    def by_key(names: Sequence[str]) -> dict[str, str]:
        keys = ["_".join(pair) for pair in colour_channels(names)] or names
        pairs = [(key.casefold(), name) for key, name in zip(keys, names, strict=True)]
        uses = Counter(key for key, _ in pairs)
        return {key: name for key, name in pairs if uses[key] == 1}

    ours, theirs = by_key(headings), by_key(known)
    found = {ours[key]: theirs[key] for key in ours.keys() & theirs.keys()}
    found = {own: name for own, name in found.items() if own not in known and name not in headings}
    found = respell(headings, [name for name in known if name not in found.values()]) | found
    return tuple(found.get(heading, heading) for heading in headings)


def with_layout(
    samples: Samples, array: SensorArray, features: Sequence[str], path: Folder
) -> tuple[Samples, SensorArray]:
    """Name the dyes. The spots that the layout leaves out become missing, as they do in photos."""
    layout, places = read_layout(path, None), [number - 1 for number in array.numbers()]
    dyes = {spot: layout.dyes[place] for spot, place in zip(array.spots, places, strict=True)}
    if any(layout.dyes) and not any(dyes.values()):
        raise InputError(
            f"{path} names a dye for none of the spots, which are {listed(array.spots)}. Give "
            "each the number in its name, or if it has none, its place in the table."
        )
    left_out = set(compress(features, layout.is_left_out[np.take(places, array.spot_of)]))
    values = samples.matrix.values.copy()
    values[[row in left_out for row in samples.matrix.rows]] = np.nan
    matrix, sources = replace(samples.matrix, data=values), [*samples.sources, layout.source]
    return samples._replace(matrix=matrix, sources=sources), array.with_dyes(dyes)


def _refuse_odd_columns(features: Sequence[str]) -> None:
    stems = dict.fromkeys(name[:-2] for name in features if name.endswith("_R"))
    wanted = {f"{stem}_{channel}" for stem in stems for channel in "RGB"}
    if 2 * len(wanted.intersection(features)) > len(features):
        raise InputError(
            "the table has colour spots, but these columns are extra or absent: "
            f"{listed(sorted(wanted ^ set(features)))}. Give each spot R, G and B. Name other "
            f"columns meta_..., or use {option('ignore_columns')}."
        )


def _sensors(features: Sequence[str]) -> Sequence[str]:
    found = [each for each in map(_MEASURE.fullmatch, features) if each]
    sensors, measures = ({each[part] for each in found} for part in (1, 2))
    is_whole = len(found) == len(features) == len(sensors) * len(measures)
    return [each[1] for each in found] if is_whole and len(sensors) > 1 else features
