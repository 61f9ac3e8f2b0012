"""Notes: what a run tells its user about the data."""

from typing import Self


class Note(str):
    """A sentence with a code. The wording may change, but pipelines test the code, so it stays.

    >>> note = Note("raw_counts", "The values look like raw counts.")
    >>> note.code, note.endswith("counts.")
    ('raw_counts', True)
    """

    code: str

    def __new__(cls, code: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))


def code_of(note: str) -> str:
    """A note that a user put on a matrix is plain text, and has no code."""
    return getattr(note, "code", "")
