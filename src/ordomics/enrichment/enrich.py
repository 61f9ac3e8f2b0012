"""`enrich`: read the genes and the terms, test them, and write the result."""

from collections.abc import Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from ordomics.enrichment.annotations import read_go
from ordomics.enrichment.gene_sets import GeneSets, read_gene_sets
from ordomics.enrichment.organisms import fetch_organism
from ordomics.enrichment.overrepresentation import Aliases, Background, TermTests
from ordomics.enrichment.query import Genes, Query, read_genes, read_query
from ordomics.enrichment.result import Enrichment, write_findings
from ordomics.errors import OptionError
from ordomics.io.id_map import read_id_map
from ordomics.io.matrix import Source
from ordomics.io.names import id_parts, listed
from ordomics.io.options import IdMapLike
from ordomics.options import option, whole_number, with_shared_options
from ordomics.progress import Progress
from ordomics.report.enrichment import write_enrichment_report
from ordomics.results.folder import Folder
from ordomics.results.records import EnrichmentRecord
from ordomics.results.result import REPORT
from ordomics.results.run import Run
from ordomics.version import __version__


@with_shared_options
def enrich(
    data: Any,
    *,
    ontology: str | PathLike[str] | None = None,
    annotations: str | PathLike[str] | None = None,
    gene_sets: Any = None,
    organism: str | None = None,
    refresh: bool = False,
    background: Any = None,
    id_map: IdMapLike | None = None,
    min_size: int = 1,
    max_size: int | None = None,
    fdr: float = 0.05,
    top: int = 500,
    out: Folder | None = None,
    force: bool = False,
    report: bool = True,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Enrichment:
    """Find the terms that are over-represented in biclusters or in gene lists.

    Give one source of terms: `ontology` with `annotations`, `gene_sets`, or `organism`.

    Parameters
    ----------
    data : Biclusters, Bicluster, path, list or dict
        A mining result or its folder; one of its biclusters, or several; a gene list or its file;
        or several gene lists, in a list or in a dictionary by name.
    ontology : path, optional
        An OBO file, such as ``go-basic.obo``.
    annotations : path, optional
        A GAF file, or a table of genes and terms, that gives genes the terms of `ontology`.
    gene_sets : path, dict or DataFrame, optional
        Any gene sets: a GMT file, a table of terms and genes, or each set's genes by its name.
    organism : str, optional
        Download Gene Ontology's files, once, for 'yeast', 'human', 'mouse', 'fly', 'worm',
        'arabidopsis', 'zebrafish' or 'rat'.
    refresh : bool
        Download them again.
    background : path, list of str, Matrix, DataFrame or AnnData, optional
        The genes from which the lists were drawn. By default they are those of the mined matrix,
        or else all annotated genes, without RNAcentral's entries.
    id_map : path, DataFrame or mapping, optional
        A table from your ids to the genes of the annotations.
    min_size : int
        Test only the terms with at least this many genes in the background.
    max_size : int, optional
        Test only the terms with at most this many genes in the background.
    fdr : float
        Report the terms with q up to this. With 1, every tested term is listed.
    top : int
        Of a mining result, test this many of the best biclusters.

    Returns
    -------
    Enrichment
        The enriched terms of each gene list.

    Raises
    ------
    InputError
        A file cannot be used, or too few genes match the annotations.
    OptionError
        An option is out of range, or there is not exactly one source of terms.

    Examples
    --------
    >>> import ordomics
    >>> measured = [f"gene{number}" for number in range(100)]
    >>> sets = {"The first ten": measured[:10]}
    >>> result = ordomics.enrich(measured[:5], gene_sets=sets, background=measured)
    >>> [(each.name, each.hits, each.fold) for each in result]
    [('The first ten', 5, 10.0)]
    """
    _check_source(ontology, annotations, gene_sets, organism)
    min_size, top = whole_number("min_size", min_size, 1), whole_number("top", top, 1)
    max_size = None if max_size is None else whole_number("max_size", max_size, min_size)
    if not (isinstance(fdr, Real) and 0 < fdr <= 1):
        raise OptionError(f"{option('fdr')} must be above 0 and at most 1, not {fdr!r}.")
    with Run("enrich", out, force, report, threads, seed, progress) as run:
        with run.stage("read"):
            query = read_query(data, top)
            given, whose = _background_genes(background, query)
            if organism is not None:
                ontology, annotations = fetch_organism(organism, run.progress, refresh=refresh)
            aliases, map_sources = _aliases(query, given.names, id_map)
            names = {*query.names, *given.names}
            known = {alias for name in names for alias in aliases(name)}
            wanted = {part.casefold() for alias in known for part in (alias, *id_parts(alias))}
            if ontology and annotations:
                obo, gaf = Path(ontology).expanduser(), Path(annotations).expanduser()
                sets, set_sources = read_go(obo, gaf, wanted)
            else:
                sets, set_sources = read_gene_sets(gene_sets, wanted)
        with run.stage("test"):
            joined = sets.genes.joined(known)
            universe = Background(
                sets, given.names, lambda name: [joined.get(e, e) for e in aliases(name)]
            )
            lists, left_out = universe.restrict(query)
            tests = TermTests(sets, universe, min_size, max_size, query.symbols)
            findings = list(tests.run(lists, fdr))
        summary = [query.description, *_matching(universe, whose, left_out), *_releases(sets)]
        options = {"organism": organism, "min_size": min_size, "max_size": max_size, "fdr": fdr}
        inputs = [*query.sources, *given.sources, *set_sources, *map_sources]
        record = EnrichmentRecord(
            **run.describe(options | {"top": top}, inputs),
            n_biclusters=len(query.biclusters),
            n_lists=len(lists),
            n_terms=tests.n_terms,
            n_findings=len(findings),
            releases=sets.releases,
            summary=summary,
            notes=[*query.notes, *given.notes, *sets.notes, *universe.notes],
            list_names=list(query.list_names),
            methods=" ".join([_methods(sets, tests, fdr), *summary]),
        )
        write_findings(run.files, findings)
        if run.wants_report:
            write_enrichment_report(
                run.files / REPORT,
                findings=findings,
                biclusters=query.biclusters,
                matrix=query.matrix,
                record=record,
            )
        return run.publish(Enrichment, record)


def _check_source(ontology: Any, annotations: Any, gene_sets: Any, organism: Any) -> None:
    n_sources = bool(ontology) + (gene_sets is not None) + bool(organism)
    if n_sources != 1 or bool(ontology) != bool(annotations):
        raise OptionError(
            f"give one source of terms: {option('ontology')} with {option('annotations')}, "
            f"{option('gene_sets')}, or {option('organism')}."
        )


def _background_genes(background: Any, query: Query) -> tuple[Genes, str]:
    """The genes, and the summary's words for them. No genes stands for all annotated ones."""
    if background is not None:
        return read_genes(background), "the given list"
    if query.matrix is not None:
        return Genes(query.matrix.rows), "the genes of the mined matrix"
    caution = f"which flatters a list drawn from fewer ({option('background')})"
    return Genes(()), f"every annotated gene, {caution}"


def _aliases(
    query: Query, names: Sequence[str], id_map: IdMapLike | None
) -> tuple[Aliases, list[Source]]:
    """A gene is looked up by its mapped id, then by its own id, then by the matrix's symbol."""
    matrix, mapped, sources = query.matrix, {}, []
    originals = matrix.original_ids if matrix else {}
    symbols = query.symbols
    if id_map is not None:
        found = read_id_map(id_map, {*names, *query.names})
        mapped = {probe: min(genes) for probe, genes in found.genes.items() if len(genes) == 1}
        sources = [found.source] if found.source else []

    def aliases(name: str) -> list[str]:
        own = originals.get(name, name)
        return [each for each in (mapped.get(own), own, symbols.get(name)) if each]

    return aliases, sources


def _matching(universe: Background, whose: str, left_out: list[str]) -> list[str]:
    lines = [
        f"The background is {whose}: {len(universe.genes):,} genes, of which "
        f"{len(universe.annotated):,} matched the annotations."
    ]
    if left_out:
        lines.append(f"{len(left_out):,} not in the background were left out: {listed(left_out)}.")
    if note := universe.shared_note():
        lines.append(note)
    return lines


def _releases(sets: GeneSets) -> list[str]:
    dates = [f"{name} {date or 'undated'}" for name, date in sets.releases.items()]
    return [f"Releases: {', '.join(dates)}."] if dates else []


def _methods(sets: GeneSets, tests: TermTests, fdr: float) -> str:
    propagation = (
        " Annotations of genes were propagated over is_a and part_of, without those marked NOT "
        "or ND. Root terms were tested, but are no findings."
    )
    return (
        f"Over-representation of {tests.n_terms:,} terms was tested with a one-sided "
        f"hypergeometric test in ordomics {__version__}.{propagation if sets.releases else ''} "
        "P-values were corrected by Benjamini and Hochberg's method over all tested terms, within "
        f"each gene list and namespace, and terms with q up to {fdr} were reported."
    )
