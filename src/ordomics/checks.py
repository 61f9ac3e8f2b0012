"""Checks of the values that options are given."""

import operator
from typing import Any, get_args

from ordomics.errors import OptionError


def whole_number(option: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise OptionError(f"{option} must be a whole number, not {value!r}.") from None
    if number < least:
        raise OptionError(f"{option} must be at least {least}, not {number}.")
    return number


def check_choice(option: str, value: Any, choices: Any) -> None:
    if value not in get_args(choices):
        raise OptionError(f"{option} must be {' or '.join(get_args(choices))}, not {value!r}.")
