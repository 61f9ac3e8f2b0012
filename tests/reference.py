"""Right answers on the real matrices, from a separate implementation."""

from typing import NamedTuple


class Mined(NamedTuple):
    matrix: str
    min_rows: int
    min_cols: int
    closed: int
    rows_summed: int | None = None
    every: int | None = None
    ties: str = "strict"


class Deep(NamedTuple):
    matrix: str
    min_cols: int
    rows: int
    groups: int
    longest: int | None


MINED = [
    Mined("gal", 20, 6, 81_651, 2_465_756, 145_492),
    Mined("gal", 4, 10, 182_680, 1_366_817, 1_085_335),
    Mined("gal", 2, 10, 248_901, 1_536_415, 5_847_472),
    Mined("gal", 2, 15, 2_682, 6_524, 29_979),
    Mined("gal", 2, 2, 966_219, 9_125_309, 14_350_067, "break"),
    Mined("hedenfalk", 50, 2, 526_090, 53_023_245, 526_090, "break"),
    Mined("tavazoie", 50, 5, 1_915, 118_937, 1_915),
    Mined("spellman", 100, 4, 257_024, 29_591_951, 257_024),
    Mined("spellman", 3, 21, 12_460),
    Mined("bladder", 2, 36, 91_844),
    Mined("bladder", 3, 28, 604_608),
]

DEEP = [
    Deep("gal", 13, 2, 1_396, 18),
    Deep("gal", 13, 3, 4_672, 17),
    Deep("gal", 13, 4, 9_045, 16),
    Deep("spellman", 20, 2, 6_134, 31),
    Deep("spellman", 20, 3, 41, 22),
    Deep("spellman", 20, 4, 0, None),
    Deep("gasch", 40, 2, 13_838, 70),
    Deep("gasch", 40, 3, 18, 44),
    Deep("bladder", 24, 2, 123_338, 41),
    Deep("bladder", 24, 3, 81, 35),
    Deep("bladder", 24, 4, 10, 29),
    Deep("pbmc", 14, 2, 902, 35),
    Deep("pbmc", 14, 3, 885, 21),
]


def matrix_path(data, name):
    [path] = (data / "matrices").glob(f"{name}_*x*.tsv*")
    return path
