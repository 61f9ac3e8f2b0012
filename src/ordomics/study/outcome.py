"""Censored survival: which columns hold a time and an event, and who had the event."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats
from ordomics.errors import InputError
from ordomics.io import headings
from ordomics.io.names import listed, quoted
from ordomics.study.columns import MAX_CODES, Column

# cBioPortal writes 1:DECEASED and 0:DiseaseFree.
_EVENT = re.compile(
    r"1([.,]0+|:.*)?|true|t|yes|y|event|dead|death|died|deceased|relapsed?|progressed|progression"
    r"|recurr(ed|ence)(/progressed)?"
)
_CENSORED = re.compile(
    r"0([.,]0+|:.*)?|false|f|no|n|no event|censored|alive|living|(disease|relapse)[ _-]?free"
)
_CODE = re.compile(r"[\d.,]+|true|t|yes|y|false|f|no|n")


class Endpoint(NamedTuple):
    """Each sample's follow-up. Both arrays are NaN where either is missing."""

    time_heading: str
    event_heading: str
    times: Floats
    events: Floats
    """1 for an event, and 0 for a time at which follow-up ended without one."""
    event_values: list[str]


def endpoints(columns: Sequence[Column]) -> list[tuple[Column, Column]]:
    """The times that have an event by their headings, with death first."""
    pairs = [
        (endpoint, time, event)
        for time in columns
        if time.holds_numbers and (endpoint := headings.timed_endpoint(time.heading)) is not None
        for event in columns
        if event is not time and headings.event_endpoint(event.heading) == endpoint
        if len(time.levels) > 2 and _may_be_events(event, time)
    ]
    return [(time, event) for _, time, event in sorted(pairs, key=lambda pair: bool(pair[0]))]


def _may_be_events(event: Column, time: Column) -> bool:
    if headings.is_bare_status(event.heading):
        is_course = time.is_repeated and len(time.levels) <= MAX_CODES
        return not is_course and any(_meaning(level) is not None for level in event.levels)
    return len(event.levels) <= MAX_CODES and any(_meaning(e) is not None for e in event.levels)


def _meaning(text: str) -> float | None:
    text = text.casefold()
    return 1.0 if _EVENT.fullmatch(text) else 0.0 if _CENSORED.fullmatch(text) else None


def read_outcome(time: Column, event: Column, others: Sequence[Column] = ()) -> Endpoint:
    """Raise an InputError unless the columns can be read in one way only.

    Of the ``others``, which are times for the same event, one may complete a time of death.
    """
    if time.doubt or not time.holds_numbers:
        reason = f"{quoted(time.heading)} holds no times: it has {time.reading}."
        raise InputError(time.doubt or f"{reason} Write them as numbers in one unit.")
    meanings = [_meaning(level) for level in event.levels]
    are_codes = any(_CODE.fullmatch(level.casefold()) for level in event.levels)
    if None in meanings or (are_codes and headings.leaves_event_open(event.heading)):
        raise InputError(
            f"{quoted(event.heading)} has {listed(event.levels)}, which leaves in doubt who had "
            "the event. Head it 'event', with 1 for an event and 0 for none."
        )
    events = np.array([*meanings, np.nan], np.float64)[event.codes]
    times, name = time.numbers, time.heading
    deaths = [each for each in (time, *others) if headings.names_time_of_death(each.heading)]
    visits = [each for each in (time, *others) if each not in deaths and not each.doubt]
    if deaths and visits and "last" in visits[0].heading.lower():
        times = np.where(events == 1, deaths[0].numbers, visits[0].numbers)
        name = f"{deaths[0].heading} or {visits[0].heading}"
    is_known = ~np.isnan(times + events)
    for value, who in ((0, "without"), (1, "with")):
        if 2 * (is_known & (events == value)).sum() < (events == value).sum():
            raise InputError(
                f"{quoted(time.heading)} is missing for most samples {who} an event. Give one "
                "column with the time of the event, or else of the last follow-up."
            )
    times, events = (np.where(is_known, each, np.nan) for each in (times, events))
    words = [level for level, meaning in zip(event.levels, meanings, strict=True) if meaning]
    return Endpoint(name, event.heading, times, events, words)
