"""Reads gene sets."""

from pathlib import Path

from ordomics.enrichment.gene_sets import GeneSets, gmt_sets, go_sets
from ordomics.enrichment.ontology import parse_obo
from ordomics.errors import InputError
from ordomics.io.matrix import Source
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
