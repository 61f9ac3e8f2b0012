"""Reads gene sets and gene lists."""

from pathlib import Path

from ordomics.enrichment.gene_sets import GeneSets, gmt_sets, go_sets
from ordomics.enrichment.ontology import parse_obo
from ordomics.errors import InputError
from ordomics.io.cells import is_number
from ordomics.io.matrix import Source
from ordomics.io.names import is_id_heading, listed
from ordomics.io.side_table import read_side_file


def read_go(ontology: Path, annotations: Path) -> tuple[GeneSets, list[Source]]:
    (obo, obo_source), (gaf, gaf_source) = _read_text(ontology), _read_text(annotations)
    return go_sets(parse_obo(obo, str(ontology)), gaf, str(annotations)), [obo_source, gaf_source]


def read_gmt(path: Path) -> tuple[GeneSets, list[Source]]:
    text, source = _read_text(path)
    return gmt_sets(text, str(path)), [source]


def _read_text(path: Path) -> tuple[str, Source]:
    file = read_side_file(path, set())
    if not isinstance(file.content, str):
        raise InputError(f"{path} is a workbook. Save it as text, with tabs between the columns.")
    return file.content.replace("\r\n", "\n").replace("\r", "\n"), file.source


def read_gene_list(path: Path) -> tuple[list[str], Source]:
    """One gene a line, all on one line, or a table's column headed 'gene' or else its first."""
    file = read_side_file(path, set())
    rows = [row.cells for row in file.rows() if any(row.cells)]
    headed = [
        n for n, cell in enumerate(rows[0] if rows[1:] else []) if cell and is_id_heading(cell)
    ]
    if headed:
        return [
            cells[headed[0]] for cells in rows[1:] if "".join(cells[headed[0] :][:1])
        ], file.source
    lines = [[cell for cell in cells if cell] for cells in rows]
    lines = [cells for cells in lines if not cells[0].startswith("#")]
    is_table = any(
        is_number(cell) and not is_number(cells[0]) for cells in lines for cell in cells[1:]
    )
    if len(lines) == 1:
        return lines[0], file.source
    if not lines or (not is_table and 2 * sum(len(cells) > 1 for cells in lines) > len(lines)):
        raise InputError(
            f"{path} is no clear list of genes: it starts with "
            f"{listed(lines[0]) if lines else 'nothing'}. Put one gene on each line, or head the "
            "genes' column with 'gene'."
        )
    genes = [cells[0] if is_table else " ".join(cells) for cells in lines]
    return genes, file.source
