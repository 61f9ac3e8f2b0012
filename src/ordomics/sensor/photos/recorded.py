"""The table that ``sensor read`` wrote, and what the record beside it says of the photos."""

from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from ordomics.errors import InputError
from ordomics.results.folder import RunRecord, read_run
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
    options = _record_beside(table).get("options", {})
    names = ("grid", "blank", "correct_light", "references")
    return {name: options.get(name) for name in names} if "correct_light" in options else {}


def recorded_dyes(table: Any) -> dict[str, str]:
    """The dye of each spot that the layout named, such as ``{"s07": "Nile red"}``."""
    dyes = _record_beside(table).get("dyes", [])
    return {f"s{number:02}": dye for number, dye in enumerate(dyes, 1) if dye}


def recorded_tone_notes(table: Any) -> list[str]:
    """What was said of the camera's tone, which casts doubt on whatever rests on the table."""
    return _record_beside(table).get("tone_notes", [])


def _record_beside(table: Any) -> RunRecord:
    """The record of the run that read the photos, if that lies beside its table."""
    if isinstance(table, Path) and table.name == RESPONSES:
        with suppress(InputError):
            return read_run(table.parent)
    return {}
