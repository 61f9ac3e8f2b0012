"""The ``enrich`` command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ordomics
from ordomics.cli.options import Output, file_option, given
from ordomics.enrichment.organisms import Organism


@dataclass
class EnrichFlags:
    """The terms to test, the background, and what to report."""

    ontology: Annotated[Path | None, file_option("OBO", "The ontology, such as go-basic.obo.")] = (
        None
    )
    annotations: Annotated[
        Path | None, file_option("GAF", "Its annotations: GAF, or a table of genes and terms.")
    ] = None
    gene_sets: Annotated[
        Path | None, file_option("GMT", "Gene sets, instead: GMT, or a table of terms and genes.")
    ] = None
    organism: Annotated[
        Organism | None, Option(case_sensitive=False, help="Download GO's files, instead.")
    ] = None
    refresh: Annotated[bool, Option("--refresh", help="Download them again.")] = False
    background: Annotated[
        Path | None, file_option("GENE_LIST", "By default the genes of the mined matrix.")
    ] = None
    id_map: Annotated[Path | None, file_option("FILE", "A table from your ids to genes.")] = None
    min_size: Annotated[int, Option(metavar="N", help="The fewest genes of a tested term.")] = 1
    max_size: Annotated[
        int | None, Option(metavar="N", help="The most genes of a tested term.")
    ] = None
    fdr: Annotated[float, Option(metavar="Q", help="Report terms with q up to this.")] = 0.05
    top: Annotated[int, Option(metavar="N", help="Test the N best biclusters.")] = 500


def enrich(
    source: Annotated[
        Path,
        Argument(
            metavar="RESULT_DIR|GENE_LIST", readable=False, help="A mining result, or a gene list."
        ),
    ],
    *,
    flags: EnrichFlags,
    output: Output,
) -> None:
    """Explain biclusters, or a gene list, with Gene Ontology."""
    from ordomics.report.page import p_text

    with output.arguments() as arguments:
        result = ordomics.enrich(source, **given(flags) | arguments)
    lines = [*result.record.notes, *result.record.summary]
    lines.append(f"Enriched terms with q up to {flags.fdr}: {len(result):,}.")
    if best := min(result, key=lambda each: each.p, default=None):
        strength = f"p {p_text(best.p)} and q {p_text(best.q)}"
        lines.append(f"The strongest is {best.name} ({best.term}), with {strength}.")
    output.summarise(*lines)
