"""``discover``, ``mine``, ``deep`` and ``score``."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option, echo
from typer.core import TyperCommand

import ordomics
from ordomics.biclusters.settings import MAX_HOURS, MAX_RESULTS, TOP, Kind, Missing, Ties
from ordomics.cli.command import terminal_progress
from ordomics.cli.options import MatrixPath, Output, Preparing, ReadFlags, given

if TYPE_CHECKING:
    from ordomics.biclusters.result import Biclusters
    from ordomics.results.frontier import Length
    from ordomics.results.records import GroupsRecord

_MAX_ORDERS_PRINTED = 10
_MAX_CONTRASTS = 12
_MAX_LENGTHS_PRINTED = 40


@dataclass
class ExactOptions:
    """The options that `mine` and `deep` share."""

    mirror: Annotated[
        bool, Option("--mirror", help="A row that follows the reversed order counts too.")
    ] = False
    min_gap: Annotated[float, Option(metavar="X", help="Each step must rise by over X.")] = 0.0
    ties: Annotated[Ties, Option(help="With break, equal values rise from left to right.")] = (
        "strict"
    )
    missing: Annotated[Missing, Option(help="With zero, missing cells become 0.")] = "skip"
    max_results: Annotated[
        int, Option(metavar="N", help="Stop, and store nothing, past so many biclusters.")
    ] = MAX_RESULTS
    max_hours: Annotated[float, Option(metavar="H", help="Stop, resumably, after so long.")] = (
        MAX_HOURS
    )


@dataclass
class ExecutorOptions:
    """Where a search runs, and whether it continues an earlier one."""

    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Search on the workers of this Dask scheduler.")
    ] = None
    resume: Annotated[bool, Option("--resume", help="Continue an unfinished run.")] = False


Estimate = Annotated[bool, Option("--estimate", help="Only forecast the results, disk and time.")]


@dataclass
class GeneOptions:
    """Which genes a search is about."""

    gene: Annotated[str | None, Option(metavar="ID", help="Only biclusters with this gene.")] = None
    top_variable: Annotated[
        int | None, Option(metavar="N", help="Mine only the N most variable genes.")
    ] = None


@dataclass
class GroupOptions:
    """The design of a replicated experiment."""

    group_by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Order the groups of replicates that this column names."),
    ] = None
    fdr: Annotated[
        float | None,
        Option(metavar="Q", help="With --group-by: genes with q up to this.  [default: 0.05]"),
    ] = None
    contrast: Annotated[
        list[str] | None,
        Option(
            metavar="GROUP REFERENCE",
            help="With --group-by: compare these two. Repeatable.  [default: each with the first]",
        ),
    ] = None
    min_fold: Annotated[
        float | None,
        Option(metavar="X", help="With --group-by: test for a change of more than X-fold."),
    ] = None


class PairedContrasts(TyperCommand):
    """Typer cannot repeat an option of two values, so it gets the option once for each value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for at in reversed([at for at, word in enumerate(args) if word == "--contrast"]):
            if args[at + 2 :] and not args[at + 2].startswith("--"):
                args.insert(at + 2, "--contrast")
        return super().parse_args(ctx, args)


@dataclass
class StudyFlags:
    """What the samples' columns mean, where their headings do not tell."""

    subject: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Samples that share this are not independent; or none."),
    ] = None
    block_by: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Allow for this batch, or for COLUMN:number as a slope; or none. Repeatable.",
        ),
    ] = None
    survival: Annotated[
        tuple[str, str] | None,
        Option(metavar="TIME EVENT", help="The columns of survival, for Cox models."),
    ] = None
    only: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Use only these samples or cells. Repeatable."),
    ] = None


def discover(
    matrix: MatrixPath,
    *,
    top: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Keep only the N most important biclusters.  [default: all]",
        ),
    ] = None,
    mirror: Annotated[bool, Option(help="Count genes that follow the reversed order too.")] = True,
    grouping: GroupOptions,
    study: StudyFlags,
    gene_options: GeneOptions,
    preparing: Preparing,
    running: ExecutorOptions,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Find the significant, distinct biclusters, with nothing to tune."""
    options = {"top": top, "mirror": mirror} | given(grouping, study, gene_options)
    options |= given(preparing, reading)
    if names := grouping.contrast:
        options["contrast"] = [names[at : at + 2] for at in range(0, len(names), 2)]
    _search(ordomics.discover, matrix, options, running, output)


def mine(
    matrix: MatrixPath,
    *,
    top: Annotated[
        int | None,
        Option(
            metavar="K",
            help="For each length, the K orders with the most genes. Needs no thresholds.",
        ),
    ] = None,
    min_rows: Annotated[int | None, Option(metavar="R", help="The least number of genes.")] = None,
    min_cols: Annotated[
        int | None, Option(metavar="C", help="The least number of conditions.")
    ] = None,
    max_cols: Annotated[int | None, Option(metavar="C", help="The most conditions.")] = None,
    kind: Annotated[
        Kind,
        Option(
            help="closed drops an order if a longer one has the same genes; maximal, if a longer "
            "one has --min-rows genes."
        ),
    ] = "closed",
    count: Annotated[bool, Option("--count", help="Only count, by rows and columns.")] = False,
    effort: Annotated[
        float, Option(metavar="X", help="With --top: work up to X times as long on proofs.")
    ] = 1.0,
    estimate: Estimate = False,
    exact: ExactOptions,
    gene_options: GeneOptions,
    preparing: Preparing,
    running: ExecutorOptions,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Find every bicluster of a given size, or the best of each length."""
    size = {"min_rows": min_rows, "min_cols": min_cols, "max_cols": max_cols}
    options = size | {"kind": kind, "count": count} | given(exact, gene_options, preparing, reading)
    if not estimate:
        _search(ordomics.mine, matrix, options | {"top": top, "effort": effort}, running, output)
    elif top is None and min_rows is not None:
        _forecast(matrix, options, output)
    else:
        raise BadParameter(
            "it needs --min-rows and --min-cols, and no --top.", param_hint="--estimate"
        )


def deep(
    matrix: MatrixPath,
    *,
    rows: Annotated[int, Option(metavar="G", help="The number of genes in a group.")] = 2,
    top: Annotated[
        int | None, Option(metavar="N", help=f"Keep the N longest.  [default: {TOP}]")
    ] = None,
    min_cols: Annotated[
        int | None, Option(metavar="C", help="Keep all that share C conditions, instead.")
    ] = None,
    estimate: Estimate = False,
    exact: ExactOptions,
    gene_options: GeneOptions,
    preparing: Preparing,
    running: ExecutorOptions,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Find the few genes that agree over the most conditions, exactly."""
    size = {"rows": rows, "top": top, "min_cols": min_cols}
    options = size | given(exact, gene_options, preparing, reading)
    if estimate:
        _forecast(matrix, options, output)
    else:
        _search(ordomics.deep, matrix, options, running, output)


def score(
    result: Annotated[
        Path,
        Argument(metavar="RESULT_DIR", readable=False, help="A result of discover, mine or deep."),
    ],
    matrix: MatrixPath,
    *,
    study: StudyFlags,
    preparing: Preparing,
    output: Output,
    reading: ReadFlags,
) -> None:
    """Score the samples of another matrix, and test whether the biclusters hold there."""
    with output.arguments() as arguments:
        scores = ordomics.score(result, matrix, **given(study, preparing, reading) | arguments)
    output.summarise(*scores.record.notes, *scores.record.summary)


def _search(
    function: Callable[..., "Biclusters"],
    matrix: Path,
    options: dict[str, Any],
    running: ExecutorOptions,
    output: Output,
) -> None:
    with output.arguments() as arguments:
        result = function(matrix, **options | given(running) | arguments)
    output.summarise(*summary(result))


def _forecast(matrix: Path, options: dict[str, Any], output: Output) -> None:
    del options["max_results"], options["max_hours"]
    with terminal_progress(output.quiet) as progress:
        forecast = ordomics.estimate(matrix, threads=output.threads, progress=progress, **options)
    echo(f"Forecast: {forecast}.")


def summary(result: "Biclusters") -> list[str]:
    from ordomics.results.frontier import read_frontier
    from ordomics.results.records import DiscoveryRecord, GroupsRecord

    run = result.record
    traits = run.traits if isinstance(run, DiscoveryRecord) else []
    if isinstance(run, GroupsRecord):
        return [*_group_summary(result, run), *traits]
    lines = [*run.notes, "Searched {:,} genes x {:,} conditions.".format(*run.shape)]
    seconds = f"The search took {run.seconds['search']:.2f} s."
    if not len(result):
        significant = "significant " if isinstance(run, DiscoveryRecord) else ""
        return [*lines, f"Found no {significant}bicluster. {seconds}", *run.advice]
    verb = "Counted" if run.is_count else "Found"
    noun = "bicluster" if len(result) == 1 else "biclusters"
    lines.append(f"{verb} {len(result):,} {noun} of {_sizes(result.sizes)}. {seconds}")
    if result.sizes != result.counts:
        lines.append(
            "The genes keep their order up to noise. No value breaks it in a bicluster's exact "
            f"core, of {_sizes(result.counts)}."
        )
    if frontier := read_frontier(result.folder):
        lines += _frontier_table(frontier)
    if isinstance(run, DiscoveryRecord):
        lines += _overview(result)
    return [*lines, *run.summary, *run.advice, *traits]


def _overview(result: "Biclusters") -> list[str]:
    """The first biclusters by name, and how many are no modules."""
    lines = []
    for each in result.best(_MAX_ORDERS_PRINTED):
        kind = "" if each.kind in (None, "module") else f", {each.kind}"
        on = f", on in {len(each.on):,}" if each.on else ""
        if each.name:
            lines.append(f"{each.id:>3}. {each.name} ({_genes(len(each.genes))}{kind}{on})")
    kinds = Counter(each.kind for each in result.scored)
    if kinds["axis"]:
        lines.append(f"Axes, which a batch could also give: {kinds['axis']:,}.")
    if kinds["outlier"]:
        lines.append(f"Outliers, which rest on one sample and come last: {kinds['outlier']:,}.")
    return lines


def _frontier_table(frontier: "list[Length]") -> list[str]:
    from ordomics.report.mining import log10_p_text

    step = -(-len(frontier) // _MAX_LENGTHS_PRINTED)
    lines = ["Conditions  Most genes  At most  In noise  log10 p"]
    for each in sorted({*frontier[::step], frontier[-1]}):
        bound = "proven" if each.proven else f"{each.upper_bound}"
        noise = f"{each.noise_rows or '-'}{'' if each.noise_proven else '+'}"
        p = log10_p_text(each.log10_p) if each.n_rows and each.log10_p is not None else "-"
        lines.append(f"{each.n_cols:>10}  {each.n_rows or '-':>10}  {bound:>7}  {noise:>8}  {p:>7}")
    if not all(each.noise_proven for each in frontier):
        lines.append("A + marks the best that was found in noise, which may hold more.")
    return lines


def _group_summary(result: "Biclusters", run: "GroupsRecord") -> list[str]:
    lines = [*run.notes, *run.summary]
    changes = list(run.changes.items())
    lines += [f"{name}: {up:,} up, {down:,} down." for name, (up, down) in changes[:_MAX_CONTRASTS]]
    if changes[_MAX_CONTRASTS:]:
        lines.append(f"contrasts.tsv has the other {len(changes) - _MAX_CONTRASTS:,} contrasts.")
    for each in result.best(_MAX_ORDERS_PRINTED):
        mirrored = f" ({len(each.falling):,} mirrored)" if each.falling else ""
        lines.append(f"{each.id:>3}. {each.order}: {_genes(len(each.genes))}{mirrored}")
    if len(result) > _MAX_ORDERS_PRINTED:
        lines.append(f"biclusters.tsv has the other {len(result) - _MAX_ORDERS_PRINTED:,}.")
    return [*lines, *run.advice]


def _genes(number: int) -> str:
    return f"{number:,} gene{'s' * (number != 1)}"


def _sizes(counts: dict[tuple[int, int], int]) -> str:
    n_genes, n_conditions = zip(*counts, strict=True)
    return f"{_range(n_genes)} genes and {_range(n_conditions)} conditions"


def _range(numbers: tuple[int, ...]) -> str:
    least, most = min(numbers), max(numbers)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"
