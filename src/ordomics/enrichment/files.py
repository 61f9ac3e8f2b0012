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
    file = read_side_file(path, set(), None)
    if not isinstance(file.content, str):
        raise InputError(f"{path} is a workbook. Save it as text, with tabs between the columns.")
    return file.content.replace("\r\n", "\n").replace("\r", "\n"), file.source


def read_gene_list(path: Path) -> tuple[list[str], Source]:
    """One gene a line, all genes on one line, or the first column of a table."""
    file = read_side_file(path, set(), None)
    lines = [cells for row in file.rows() if (cells := [cell for cell in row.cells if cell])]
    lines = [cells for cells in lines if not cells[0].startswith("#") or is_id_heading(cells[0])]
    has_header = len(lines) > 1 and is_id_heading(lines[0][0])
    is_table = has_header or any(
        is_number(cell) and not is_number(cells[0]) for cells in lines for cell in cells[1:]
    )
    if len(lines) == 1:
        return lines[0], file.source
    if not lines or (not is_table and 2 * sum(len(cells) > 1 for cells in lines) > len(lines)):
        raise InputError(
            f"{path} is no clear list of genes: it starts with "
            f"{listed(lines[0]) if lines else 'nothing'}. Put one gene on each line, or head the "
            "genes' column, the first, with 'gene'."
        )
    genes = [cells[0] if is_table else " ".join(cells) for cells in lines[has_header:]]
    return genes, file.source
