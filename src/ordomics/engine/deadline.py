"""The time limit of a search. Every loop that can last, from planning to writing, checks it."""

import math
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from ordomics.errors import OutOfTimeError
from ordomics.options import option

_DEADLINE = ContextVar("deadline", default=math.inf)


def time_limit(hours: float) -> AbstractContextManager[None]:
    """Within this context, `check_time` raises once this many hours have passed."""
    return _until(time.monotonic() + 3600 * hours)


def overtime() -> AbstractContextManager[None]:
    """Allow a second more, for work that ends the run better than being stopped would."""
    return _until(_DEADLINE.get() + 1)


def check_time() -> None:
    """Raise an OutOfTimeError if the limit has passed."""
    if time.monotonic() > _DEADLINE.get():
        raise OutOfTimeError(f"the search has reached its time limit. Raise {option('max_hours')}.")


@contextmanager
def _until(deadline: float) -> Iterator[None]:
    token = _DEADLINE.set(deadline)
    try:
        yield
    finally:
        _DEADLINE.reset(token)
