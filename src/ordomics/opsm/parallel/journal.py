"""The outcomes of finished units, kept so that a run can be resumed.

Each record is its length, a checksum, a line of JSON and ``.npy`` arrays. Records are only ever
added, so a kill or a full disk can tear the last one at most, and that is dropped.
"""

import io
import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from ordomics.opsm.search.units import Outcome, Unit

_HEADER = struct.Struct("<QI")


class Journal:
    """A run is a fixed sequence of searches. Each reads its own records, then adds to them."""

    def __init__(self, file: BinaryIO) -> None:
        """``file`` is unbuffered, and open for reading and writing."""
        self._file, self._search = file, 0
        self.n_replayed = 0

    def replay(self, result_type: Any) -> Iterator[tuple[Unit, Outcome]]:
        """Begin the next search, and give the outcomes that an earlier run had for it."""
        self._search += 1
        while True:
            place, record = self._file.tell(), self._read_record()
            if record is None:
                self._file.truncate(self._file.seek(place))
                return
            search, unit, *rest = json.loads(record.readline())
            if search != self._search:
                self._file.seek(place)
                return
            found = result_type(*(np.load(record, allow_pickle=False) for _ in result_type._fields))
            self.n_replayed += 1
            yield _as_unit(unit), Outcome(found, list(map(_as_unit, rest)))

    def add(self, unit: Unit, outcome: Outcome) -> None:
        units = [[each.start, each.stop, each.share] for each in (unit, *outcome.rest)]
        record = io.BytesIO()
        record.write(json.dumps([self._search, *units]).encode() + b"\n")
        for array in outcome.found:
            np.save(record, array, allow_pickle=False)
        content = record.getbuffer()
        unwritten = memoryview(_HEADER.pack(len(content), zlib.crc32(content)) + content)
        while unwritten:
            unwritten = unwritten[self._file.write(unwritten) :]

    def _read_record(self) -> io.BytesIO | None:
        header = self._file.read(_HEADER.size)
        if len(header) < _HEADER.size:
            return None
        length, checksum = _HEADER.unpack(header)
        content = self._file.read(length) if 0 < length < 2**31 else b""
        return io.BytesIO(content) if content and zlib.crc32(content) == checksum else None


def _as_unit(fields: list[Any]) -> Unit:
    return Unit(tuple(fields[0]), tuple(fields[1]), fields[2])
