"""The table that ``sensor read`` wrote, and what the record beside it says of the photos."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.notes import Note
from ordomics.results.folder import read_run
from ordomics.results.records import ReadingRecord
from ordomics.results.result import Result
from ordomics.results.spot_tables import RESPONSES


def responses_of(data: Any) -> Any:
    """The table of a result of `read_sensor` or of its folder; anything else as it is."""
    given = data.folder if isinstance(data, Result) else data
    if not isinstance(given, str | PathLike):
        return data
    path = Path(given).expanduser()
    return path / RESPONSES if (path / RESPONSES).is_file() else path


def recorded_settings(table: Any) -> dict[str, Any]:
    """How the photos were read."""
    record = _record_beside(table)
    names = ("grid", "blank", "correct_light", "references")
    return {name: record.options.get(name) for name in names} if record else {}


def recorded_dyes(table: Any) -> dict[str, str]:
    """The dye of each spot that the layout named, such as ``{"s07": "Nile red"}``."""
    dyes = record.dyes if (record := _record_beside(table)) else []
    return {f"s{number:02}": dye for number, dye in enumerate(dyes, 1) if dye}


def recorded_tone_notes(table: Any) -> list[Note]:
    """What was said of the camera's tone, which casts doubt on whatever rests on the table."""
    texts = record.tone_notes if (record := _record_beside(table)) else []
    return [Note("doubtful_tone", text) for text in texts]


def _record_beside(table: Any) -> ReadingRecord | None:
    """The record of the run that read the photos, if that lies beside its table."""
    if isinstance(table, Path) and table.name == RESPONSES:
        with suppress(InputError):
            if isinstance(record := read_run(table.parent), ReadingRecord):
                return record
    return None
