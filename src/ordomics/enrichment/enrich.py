"""`enrich`, as users call it."""

from collections.abc import Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

from ordomics.enrichment.background import Aliases, Background
from ordomics.enrichment.files import read_gmt, read_go
from ordomics.enrichment.gene_list import Genes
from ordomics.enrichment.gene_sets import GeneSets
from ordomics.enrichment.organisms import fetch_organism
from ordomics.enrichment.result import Enrichment, write_findings
from ordomics.enrichment.subject import Subject, read_genes, read_subject
from ordomics.enrichment.testing import GeneList, TermTests
from ordomics.errors import InputError, OptionError
from ordomics.io.id_map import IdMapLike, read_id_map
from ordomics.io.matrix import Source
from ordomics.io.names import listed
from ordomics.options import whole_number
from ordomics.report.enrichment import write_enrichment_report
from ordomics.results.result import REPORT
from ordomics.results.run import Folder, JobOptions, Run
from ordomics.version import __version__


def enrich(
    data: Any,
    *,
    ontology: Folder | None = None,
    annotations: Folder | None = None,
    gene_sets: Folder | None = None,
    organism: str | None = None,
    refresh: bool = False,
    background: Any = None,
    id_map: IdMapLike | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    fdr: float = 0.05,
    top: int = 500,
    **options: Unpack[JobOptions],
) -> Enrichment:
    """Find the terms that are over-represented in biclusters or in gene lists.

    Args:
        data: A mining result or its folder; a gene list or its file; or a list of gene lists.
        ontology: An OBO file, given with ``annotations``.
        annotations: A GAF file.
        gene_sets: A GMT file, instead.
        organism: Instead, download Gene Ontology's files for this organism, once.
        refresh: Download them again.
        background: The genes from which the lists were drawn, as a list, file, DataFrame or
            AnnData. By default those of the mined matrix, or else all annotated genes.
        id_map: A table from your ids to gene ids, as for `read_matrix`.
        min_size: Test only terms with at least so many genes in the background.
        max_size: And with at most so many.
        fdr: Report terms with q up to this.
        top: Of a mining result, test so many of the best biclusters.
        **options: ``out``, ``force``, ``report`` and so on, as for `mine`.

    Raises:
        InputError: A file cannot be used, or too few genes match the annotations.
        OptionError: An option is out of range, or there is not exactly one source of terms.
    """
    _check_source(ontology, annotations, gene_sets, organism)
    min_size, top = whole_number("min_size", min_size, 1), whole_number("top", top, 1)
    max_size = None if max_size is None else whole_number("max_size", max_size, min_size)
    if not (isinstance(fdr, Real) and 0 < fdr <= 1):
        raise OptionError(f"--fdr must be above 0 and at most 1, not {fdr!r}.")
    job = Run("enrich", **options)
    with job:
        with job.stage("read"):
            subject = read_subject(data, top)
            given, whose = _background_genes(background, subject)
            if organism is not None:
                ontology, annotations = fetch_organism(organism, job.progress, refresh=refresh)
            paths = [Path(each).expanduser() for each in (ontology, annotations, gene_sets) if each]
            sets, set_sources = read_gmt(*paths) if gene_sets else read_go(*paths)
            aliases, map_sources = _aliases(subject, given.names, id_map)
        with job.stage("test"):
            universe = Background(sets, given.names, aliases)
            lists, left_out = _restricted(subject, universe)
            tests = TermTests(sets, universe, min_size, max_size)
            findings = list(tests.run(lists, fdr))
        summary = [subject.description, *_matching(universe, whose, left_out), *_releases(sets)]
        settings = {"organism": organism, "min_size": min_size, "max_size": max_size, "fdr": fdr}
        inputs = [*subject.sources, *given.sources, *set_sources, *map_sources]
        run = job.describe(settings | {"top": top}, inputs) | {
            "n_biclusters": len(subject.biclusters),
            "n_lists": len(lists),
            "n_terms": tests.n_terms,
            "n_findings": len(findings),
            "releases": sets.releases,
            "summary": summary,
            "notes": [*subject.notes, *given.notes, *sets.notes, *universe.notes],
            "methods": " ".join([_methods(sets, tests, fdr), *summary]),
        }
        write_findings(job.files, findings)
        if job.wants_report:
            write_enrichment_report(
                job.files / REPORT,
                findings=findings,
                biclusters=subject.biclusters,
                matrix=subject.matrix,
                run=run,
            )
        return job.publish(Enrichment, run)


def _check_source(ontology: Any, annotations: Any, gene_sets: Any, organism: Any) -> None:
    n_sources = sum(bool(each) for each in (ontology, gene_sets, organism))
    if n_sources != 1 or bool(ontology) != bool(annotations):
        raise OptionError(
            "give one source of terms: --ontology with --annotations, --gene-sets, or --organism."
        )


def _background_genes(background: Any, subject: Subject) -> tuple[Genes, str]:
    if background is not None:
        return read_genes(background), "the given list"
    if subject.matrix is not None:
        return Genes(subject.matrix.rows), "the genes of the mined matrix"
    return Genes(()), "every annotated gene, which flatters a list drawn from fewer (--background)"


def _aliases(
    subject: Subject, names: Sequence[str], id_map: IdMapLike | None
) -> tuple[Aliases, list[Source]]:
    matrix, mapped, sources = subject.matrix, {}, []
    originals = matrix.original_ids if matrix else {}
    symbols = dict(zip(matrix.rows, matrix.symbols, strict=True)) if matrix else {}
    if id_map is not None:
        found = read_id_map(id_map, {*names, *(n for *_, each in subject.lists for n in each)})
        mapped = {probe: min(genes) for probe, genes in found.genes.items() if len(genes) == 1}
        sources = [found.source] if found.source else []

    def aliases(name: str) -> list[str]:
        own = originals.get(name, name)
        return [each for each in (mapped.get(own), own, symbols.get(name)) if each]

    return aliases, sources


def _restricted(subject: Subject, universe: Background) -> tuple[list[GeneList], list[str]]:
    """The lists within the background, and the names that left them."""
    if subject.matrix is None:
        universe.check_match([name for *_, each in subject.lists for name in each], "the list")
    lists = []
    left_out: dict[str, None] = {}
    for number, direction, names in subject.lists:
        inside, outside = universe.restrict(names)
        left_out |= dict.fromkeys(outside)
        if inside:
            lists.append(GeneList(number, direction, inside))
    if left_out and not lists:
        raise InputError(
            f"none of the genes to test is in the background: {listed(list(left_out))}. Give "
            "--background all the genes that were measured, these among them."
        )
    return lists, list(left_out)


def _matching(universe: Background, whose: str, left_out: list[str]) -> list[str]:
    lines = [
        f"The background is {whose}: {len(universe.genes):,} genes, of which "
        f"{len(universe.annotated):,} matched the annotations."
    ]
    if left_out:
        lines.append(f"{len(left_out):,} not in the background were left out: {listed(left_out)}.")
    return lines


def _releases(sets: GeneSets) -> list[str]:
    dates = [f"{name} {date or 'undated'}" for name, date in sets.releases.items()]
    return [f"Releases: {', '.join(dates)}."] if dates else []


def _methods(sets: GeneSets, tests: TermTests, fdr: float) -> str:
    propagation = (
        " Annotations of genes were propagated over is_a and part_of, without those marked NOT "
        "or ND."
    )
    return (
        f"Over-representation of {tests.n_terms:,} terms was tested with a one-sided "
        f"hypergeometric test in ordomics {__version__}.{propagation if sets.releases else ''} "
        "P-values were corrected by Benjamini and Hochberg's method over all tested terms, within "
        f"each gene list and namespace, and terms with q up to {fdr} were reported."
    )
