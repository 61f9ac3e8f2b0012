"""Tables that would pass for matrices, and rows that would pass for genes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordomics.arrays import is_sparse
from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.columns import ColumnRoles
from ordomics.io.evidence import columns_option
from ordomics.io.formats import FORMATS
from ordomics.io.headings import key_of, marks_decoys
from ordomics.io.names import listed, quoted
from ordomics.io.options import ReadOptions
from ordomics.io.table import Table
from ordomics.notes import Note
from ordomics.options import option

Codes = NDArray[np.intp]

_MIN_ROWS = 4
_MIN_ROWS_FOR_NUMBERS = 8
_MIN_REPEATS = 1.5
_MIN_FILL = 0.6
_MAX_KEY_COLUMNS = 20

_MEASURES = {measure for each in FORMATS for measure in each.measures.split()}
_GENE_ID = re.compile(r"(ENS[A-Z]*[GT]|FBgn|WBGene|ILMN_|cg)[0-9]{7}|[0-9]+_([sxa]_)?at$")
_SAMPLE_ID = re.compile(r"(?<![A-Z])[ACGT]{14,16}(?![A-Z])|^(GSM|[SED]RR)[0-9]{4}|^(TCGA|GTEX)[.-]")
_COMMON_GENES = {"ACTB", "B2M", "EEF1A1", "GAPDH", "HPRT1", "PPIA", "RPLP0", "TP53", "TUBB", "UBC"}
_NAMES_TO_JUDGE_BY = 100
_MANY_GENES = 20
_MANY_SAMPLES = 500
_SAMPLES_PER_GENE = 5

_GENE_TYPES = {"Gene Expression", "GEX"}
_MARKED = {"+", "true"}
_MARKS = {*_MARKED, "", "false"}


def checked(table: Table, options: ReadOptions, named: Collection[str]) -> Table:
    """Refuse a table that is no matrix as it stands, and leave out what is no gene of it."""
    _refuse_long_table(table, options, named)
    if table.samples_in_rows:
        return table if options.columns else _only_genes(table)
    if not options.columns:
        _refuse_one_sample(table)
        _refuse_turned(table)
    if len(table.columns) > max(_MANY_SAMPLES, _SAMPLES_PER_GENE * len(table.rows)):
        text = (
            "There are far more samples than genes. If the table has one sample a row, give "
            f"{option('samples_in_rows', True)}."
        )
        table = replace(table, notes=[*table.notes, Note("possibly_transposed", text)])
    return _only_genes(_without_decoys(table))


def _refuse_one_sample(table: Table) -> None:
    if len(measures := [name for name in table.columns if key_of(name) in _MEASURES]) > 1:
        raise InputError(
            f"{table.origin} has several measures of one sample, {listed(measures)}, as "
            f"{table.format} files have. Name the folder that holds each sample's file, or choose "
            f"one measure, as with {option('columns', measures[:1])}."
        )


def _refuse_turned(table: Table) -> None:
    """The names must show it: a table may well have more samples than genes."""
    rows, columns = table.rows, table.columns
    heads_genes = _are_genes(columns) and not _are_genes(rows)
    lists_samples = _mostly(_SAMPLE_ID, rows) and not _mostly(_SAMPLE_ID, columns)
    if heads_genes or (lists_samples and len(columns) >= _MANY_GENES):
        raise InputError(
            f"{table.origin} seems to have one sample or cell a row: its rows are named like "
            f"{listed(rows[:2])}, and its columns like {listed(columns[:2])}. If so, give "
            f"{option('samples_in_rows', True)}. If the columns are the samples, give "
            f"{option('columns', ['*'])}."
        )


def _are_genes(names: Sequence[str]) -> bool:
    return _mostly(_GENE_ID, names) or (
        len(names) > _MANY_SAMPLES and len(_COMMON_GENES.intersection(map(str.upper, names))) > 2
    )


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    some = names[:: len(names) // _NAMES_TO_JUDGE_BY + 1]
    return 2 * sum(pattern.search(name) is not None for name in some) > len(some)


def refuse_shifted_ids(table: Table, id_heading: str, roles: ColumnRoles) -> None:
    """Tables that were pasted side by side each bring their ids, which must agree."""
    positions, own_ids = roles.values, tuple(table.rows)
    columns = zip(roles.annotations, table.row_annotations.items(), strict=False)
    for place, (heading, cells) in columns:
        is_repeat, is_amid = heading.partition("#")[0] == id_heading, place > positions[0]
        if place > positions[-1] or not (is_repeat or is_amid) or cells == own_ids:
            continue
        ids, is_sure = set(own_ids), is_repeat and is_amid
        pairs = (pair for pair in zip(own_ids, cells, strict=True) if pair[1] not in ("", pair[0]))
        moved = [(own, other) for own, other in pairs if is_sure or other in ids]
        if moved and (is_sure or 2 * len(ids.intersection(cells)) > len(ids)):
            before = [name for name, p in zip(table.columns, positions, strict=True) if p < place]
            choice = columns_option(before, table.columns) if before else ""
            raise InputError(
                f"{table.origin}, column {place + 1} ({quoted(heading.partition('#')[0])}): the "
                f"ids are repeated and differ, with {quoted(moved[0][1])} in the row of "
                f"{quoted(moved[0][0])}, so the values after them belong to other genes. Join the "
                "tables by id, or name the folder that holds each sample's file."
                + (f" To read only the columns before, give {choice}" if before else "")
            )


def _without_decoys(table: Table) -> Table:
    marks = {
        heading: is_marked
        for heading, cells in table.row_annotations.items()
        if marks_decoys(heading) and set(map(str.lower, cells)) <= _MARKS
        if any(is_marked := [cell.lower() in _MARKED for cell in cells])
    }
    if not marks:
        return table
    is_decoy = np.any(list(marks.values()), axis=0)
    decoys = listed(list(compress(table.rows, is_decoy)))
    text = f"Rows marked under {listed(list(marks))} were left out: {decoys}."
    return table.with_genes(np.flatnonzero(~is_decoy).tolist(), Note("decoys_left_out", text))


def _only_genes(table: Table) -> Table:
    """Antibodies, guides and peaks are counted on scales of their own, which would upset depths."""
    own = table.gene_annotations
    types = own.get("feature_types") or own.get("feature_type") or ()
    kept = [position for position, kind in enumerate(types) if kind in _GENE_TYPES or not kind]
    if len(kept) == len(types) or _GENE_TYPES.isdisjoint(types):
        return table
    others = listed(sorted(set(types) - _GENE_TYPES - {""}))
    text = f"{len(types) - len(kept):,} features were left out as no genes: {others}."
    return table.with_genes(kept, Note("features_left_out", text))


def _refuse_long_table(table: Table, options: ReadOptions, named: Collection[str]) -> None:
    """A table is long if its ids repeat, each with the same few keys, such as times or samples.

    The annotations that the caller has ``named``, such as the labels, are no keys.
    """
    n_rows, n_columns = table.values.shape
    if n_rows < _MIN_ROWS or is_sparse(table.values):
        return
    texts = _text_keys(table, options, named)
    subjects: Sequence[str] = table.rows
    if n_rows < _MIN_REPEATS * len(set(subjects)):
        # The first column may only number the rows. The genes are then among the annotations.
        repeated = [cells for cells in texts.values() if n_rows >= 2 * len(set(cells))]
        if n_columns > _MAX_KEY_COLUMNS or not repeated or not all(map(is_number, subjects)):
            return
        subjects = max(repeated, key=lambda cells: len(set(cells)))
    keys = {name: _codes(cells) for name, cells in texts.items()}
    if n_rows >= _MIN_ROWS_FOR_NUMBERS and n_columns > 1 and not table.samples_in_rows:
        first = zip(table.columns[:_MAX_KEY_COLUMNS], table.values.T, strict=False)
        keys |= {name: _codes(cells) for name, cells in first}
    # With one column of values, the table may list only the cells that are not zero.
    found = _crossing_keys(_codes(subjects), keys, _MIN_FILL if n_columns > 1 else 0)
    if found and not set(found).issuperset(table.columns):
        remedy = f" If each row is a gene of its own, name the samples with {option('columns')}."
        raise InputError(
            f"{table.origin} is a long table: names such as {quoted(subjects[0])} come in several "
            f"rows, one for each {listed(found)}. Pivot it to a matrix with one row for each gene "
            "and one column for each sample (pivot_wider in R, pivot in pandas, or a pivot table)."
            + (remedy if len(set(table.columns).difference(found)) > 1 else "")
        )


def _text_keys(
    table: Table, options: ReadOptions, named: Collection[str]
) -> dict[str, tuple[str, ...]]:
    if (options.columns or options.ignore_columns) and len(table.columns) > 1:
        return {}
    skipped = {name.casefold() for name in named}
    keys = {n: cells for n, cells in table.row_annotations.items() if n.casefold() not in skipped}
    if not table.samples_in_rows:
        return keys
    # A subject may have a row for each time or tissue. Genes are words, and outnumber the values.
    n_values = len(table.columns)
    least = 1 if n_values == 1 else max(n_values, _MAX_KEY_COLUMNS)
    return {n: c for n, c in keys.items() if not is_number(c[0]) and len(set(c)) > least}


def _crossing_keys(subjects: Codes, keys: dict[str, Codes], min_fill: float) -> list[str]:
    """The keys that tell each subject's rows apart, and come with most subjects. Or none."""
    n_rows, n_subjects = len(subjects), subjects.max() + 1
    found, combined, n_pairs = [], np.zeros(n_rows, np.intp), n_subjects
    for name in sorted(keys, key=lambda name: keys[name].max()):
        trial = _codes(combined * n_rows + keys[name])
        n_keys, n_new = trial.max() + 1, len(np.unique(trial * n_rows + subjects))
        is_shared = _MIN_REPEATS * n_keys <= n_new >= min_fill * n_keys * n_subjects
        if is_shared and n_new > n_pairs:
            found.append(name)
            combined, n_pairs = trial, n_new
    return found if n_pairs == n_rows else []


def _codes(cells: Any) -> Codes:
    """The same number for equal cells, from 0."""
    if isinstance(cells, np.ndarray):
        return np.unique(cells, return_inverse=True)[1]
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(cell, len(numbers)) for cell in cells], np.intp)
