"""The table that says which gene each probe measures, and a matrix of probes as one of genes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ordomics.arrays import Floats, Sparse, dense, is_sparse
from ordomics.errors import InputError
from ordomics.io.cells import MISSING
from ordomics.io.files import split_lines
from ordomics.io.formats import FORMATS
from ordomics.io.headings import key_of, phrases
from ordomics.io.matrix import Matrix, Source, shared_annotations
from ordomics.io.names import date_like, join_ids, listed, quoted, respelling_notes
from ordomics.io.options import IdMapLike
from ordomics.io.side_table import frame_table, is_keyed, keyed_table, read_side_file
from ordomics.io.text_table import Row, TextTable, below_header, find_header, split_rows
from ordomics.notes import Note
from ordomics.options import option

_PROBE_HEADINGS = phrases("probe probeset", "- id name") | {"id", "idref"}
_GENE_HEADINGS = (
    phrases("- gene hgnc mgi", "symbol symbols"),
    phrases("- external", "genename genenames") | {"gene", "genes"},
    phrases("- entrez ensembl", "geneid") | phrases("entrez", "- id gene") | {"orf"},
)
"""The headings of genes, in order of preference."""
_NO_GENE = {*MISSING, "-", "--", "---"}
# GEO and Affymetrix describe the table above it. A header may start with # too, but has tabs.
_REMARK = re.compile(r"[!^]|#(?![^=]*\t\S)")

_MIN_SHARE_MATCHED = 0.1
_EXAMPLES = 5


class IdMap(NamedTuple):
    """The genes of each probe, and where they were read from."""

    origin: str
    genes: dict[str, set[str]]
    """For each probe, all the genes that it is given."""
    source: Source | None
    notes: list[Note]


def read_id_map(data: IdMapLike, probes: Set[str]) -> IdMap:
    """`probes` are the matrix's ids, which pick the sheet of a workbook."""
    source, notes = None, []
    if isinstance(data, str | PathLike):
        file = read_side_file(Path(data).expanduser(), probes)
        table = _find_table(file.rows(_split_without_remarks), file.origin)
        source, notes = file.source, file.notes
    elif is_keyed(data):
        table = keyed_table(data, ["probe", "gene"], "The id map")
    else:
        table = frame_table(data, "The id map")
    probe, gene = _choose_columns(table)
    if len(table.headings) > 2:
        text = (
            f"The id map was read from its columns {quoted(table.headings[probe])} and "
            f"{quoted(table.headings[gene])}."
        )
        notes.append(Note("id_map_columns", text))
    genes = _genes_by_probe((row.cells[probe], row.cells[gene]) for row in table.rows)
    respelt = join_ids(probes, genes)
    others = genes.keys() - (set(respelt.values()) - probes)
    genes = {p: genes[p] for p in genes if p in others} | {p: genes[respelt[p]] for p in respelt}
    return IdMap(
        table.origin, genes, source, [*notes, *respelling_notes(dict(sorted(respelt.items())))]
    )


def _split_without_remarks(text: str, origin: str) -> list[Row]:
    text, end, _ = text.partition("!platform_table_end")
    if "!platform_table_begin" in text and not end:
        raise InputError(
            f"{origin} is cut short: it has no line !platform_table_end. Download it again."
        )
    lines = ("\n" if _REMARK.match(line) else line for line in split_lines(text))
    return split_rows("".join(lines), origin)


def _find_table(rows: list[Row], origin: str) -> TextTable:
    used = sorted({position for row in rows for position, cell in enumerate(row.cells) if cell})
    if len(used) == 2:  # A header or a title does no harm here, as it names no probe.
        if rows[0].cell(used[1]).lower().startswith("probe"):
            used.reverse()
        pairs = [row._replace(cells=[row.cell(position) for position in used]) for row in rows]
        return TextTable(origin, ["probe", "gene"], pairs)
    position = find_header(rows, _heads_genes, end=len(rows))
    if not (rows and _heads_genes(rows[position])):
        raise _no_gene_column(origin, rows[0].cells if rows else [])
    return below_header(rows, position, origin)


def _heads_genes(row: Row) -> bool:
    return len(row.filled) > 1 and bool(_gene_columns(row.cells))


def _choose_columns(table: TextTable) -> tuple[int, int]:
    """Headings decide: going by matches would turn a matrix of genes back into probes."""
    headings = table.headings
    if len(headings) == 2:
        return 0, 1
    probe = next(iter(_columns_headed(_PROBE_HEADINGS, headings)), _first_column(table))
    genes = [position for position in _gene_columns(headings) if position != probe]
    if not genes:
        raise _no_gene_column(table.origin, headings)
    return probe, genes[0]


def _first_column(table: TextTable) -> int:
    """R and pandas write row numbers, or else row names, in a first column with no heading."""
    return next(
        (
            position
            for position, heading in enumerate(table.headings)
            if heading or any(row.cells[position].strip("0123456789") for row in table.rows)
        ),
        0,
    )


def _gene_columns(headings: list[str]) -> list[int]:
    return [position for form in _GENE_HEADINGS for position in _columns_headed(form, headings)]


def _columns_headed(known: Set[str], headings: list[str]) -> list[int]:
    return [position for position, heading in enumerate(headings) if key_of(heading) in known]


def _no_gene_column(origin: str, cells: list[str]) -> InputError:
    return InputError(
        f"{origin} is no id map: it has neither two columns nor one headed 'Gene Symbol' beside "
        f"the probes. It starts with {listed(cells) or 'nothing'}. "
        f"Give {option('id_map')} a table of probe ids, then gene ids."
    )


def _genes_by_probe(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    genes: dict[str, set[str]] = {}
    for probe, cell in pairs:
        if probe:
            genes.setdefault(probe, set()).update({*map(str.strip, cell.split("///"))} - _NO_GENE)
    return genes


def probes_to_genes(matrix: Matrix, data: IdMapLike) -> Matrix:
    """One row for each gene, in the order of their first probes."""
    probes = [matrix.original_ids.get(row, row) for row in matrix.rows]
    id_map = read_id_map(data, set(probes))
    _check_overlap(probes, id_map)
    members = _rows_by_gene(probes, id_map)
    groups = members.values()
    names = tuple(" /// ".join(probes[row] for row in group) for group in groups)
    # A gene's reads are shared out among its transcripts, whereas each probe sees all of them.
    written = matrix.source.format if matrix.source else ""
    is_summed = any(each.of_transcripts and written.startswith(each.name) for each in FORMATS)
    merged = _sums if is_summed else _upper_medians
    return replace(
        matrix,
        data=merged(matrix.data, groups),
        rows=tuple(members),
        notes=(*matrix.notes, *id_map.notes, *_notes(probes, id_map, members, is_summed)),
        original_ids={},
        gene_annotations={**shared_annotations(matrix.gene_annotations, groups), "probes": names},
        other_sources=(*matrix.other_sources, *filter(None, [id_map.source])),
    )


def merge_repeats(matrix: Matrix) -> Matrix:
    """One row for each id. Repeats are told apart only by position, which another file changes."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(matrix.rows):
        members.setdefault(matrix.original_ids.get(name) or name, []).append(row)
    if len(members) == len(matrix.rows):
        return matrix
    return replace(
        matrix,
        data=_upper_medians(matrix.data, members.values()),
        rows=tuple(members),
        notes=(
            *matrix.notes,
            Note("rows_merged", "Rows of one id were then merged, by their median in each sample."),
        ),
        original_ids={},
        gene_annotations=shared_annotations(matrix.gene_annotations, members.values()),
    )


def _check_overlap(probes: Sequence[str], id_map: IdMap) -> None:
    """A map may cover a few chosen genes, and a matrix a few probes, so the smaller side counts."""
    ids = set(probes)
    n_matched = len(ids.intersection(id_map.genes))
    if n_matched and n_matched >= _MIN_SHARE_MATCHED * min(len(ids), len(id_map.genes)):
        return
    unmatched = [probe for probe in probes if probe not in id_map.genes]
    unused = [probe for probe in id_map.genes if probe not in ids]
    raise InputError(
        f"{id_map.origin} lists {n_matched:,} of the matrix's {len(ids):,} ids as probes. The "
        f"matrix has {listed(unmatched[:_EXAMPLES])}; the map has "
        f"{listed(unused[:_EXAMPLES]) or 'none'}. Check that {option('id_map')} is for this "
        "platform and has the probes first, and that the matrix does not have gene ids already."
    )


def _rows_by_gene(probes: Sequence[str], id_map: IdMap) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for row, probe in enumerate(probes):
        if len(genes := id_map.genes.get(probe, ())) == 1:
            members.setdefault(next(iter(genes)), []).append(row)
    if not members:
        raise InputError(
            f"{id_map.origin} gives none of the matrix's probes exactly one gene. "
            "Check its column of genes."
        )
    return members


def _sums(values: Floats | Sparse, groups: Collection[list[int]]) -> Floats | Sparse:
    return np.array([dense(values[group]).sum(axis=0) for group in groups])


def _upper_medians(values: Floats | Sparse, groups: Collection[list[int]]) -> Floats | Sparse:
    """Always a measured value, so that counts stay whole, and logs may be taken before or after."""
    columns = np.arange(values.shape[1])

    def median(group: list[int]) -> Floats:
        ordered = np.sort(dense(values[group]), axis=0)  # Missing cells come last.
        return ordered[(~np.isnan(ordered)).sum(axis=0) // 2, columns]

    if is_sparse(values):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(median(group)[None]) for group in groups], "csr")
    medians = values[[group[0] for group in groups]]
    for row, group in enumerate(groups):
        if len(group) > 1:
            medians[row] = median(group)
    return medians


def _notes(
    probes: Sequence[str], id_map: IdMap, members: dict[str, list[int]], is_summed: bool
) -> list[Note]:
    sizes = [len(group) for group in members.values()]
    text = f"The id map turned {sum(sizes):,} of {len(probes):,} rows into {len(sizes):,} genes."
    notes = [Note("ids_mapped", text)]
    if is_summed:
        notes.append(Note("transcripts_summed", "Each gene has the sum of its transcripts."))
    elif n_merged := sum(size > 1 for size in sizes):
        text = (
            f"Genes with several probes ({n_merged:,}) have, in each sample, the median of them: "
            "the higher of the middle two for an even number, without missing cells."
        )
        notes.append(Note("probes_merged", text))
    genes = id_map.genes
    unlisted = [probe for probe in probes if probe not in genes]
    several = [probe for probe in probes if len(genes.get(probe, ())) > 1]
    left_out = [
        ("unlisted_probes", "that the id map does not list", unlisted),
        ("probes_without_gene", "with no gene", [p for p in probes if genes.get(p) == set()]),
        ("ambiguous_probes", "with several genes", several),
    ]
    notes += [
        Note(code, f"Probes {reason} were left out: {listed(names)}.")
        for code, reason, names in left_out
        if names
    ]
    if dates := date_like(list(members)):
        text = f"Genes in the id map look like dates, and may merge genes: {listed(dates)}."
        notes.append(Note("ids_like_dates", text))
    return notes
