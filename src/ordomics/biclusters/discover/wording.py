"""What `discover` says about its method, and about a result that is empty."""

from ordomics.biclusters.discover.search import MIN_PROFILES
from ordomics.biclusters.discover.selection import MIN_STABILITY, N_FOLDS
from ordomics.biclusters.null.profiles import MIN_CONDITIONS, NO_PROFILE, Profiles
from ordomics.io.matrix import Matrix
from ordomics.io.names import quoted
from ordomics.options import option
from ordomics.version import __version__

SIGNIFICANCE = (
    "log10 p bounds the chance that independent genes would give any bicluster this striking: -3 "
    "means at most 1 in 1,000. It is for the bicluster as a whole, and not for each member. It "
    "allows for the search, for each gene's own values, and for conditions that are related, as in "
    "replicates, batches and time courses. Identical rows and the probes of one gene count once."
)

CELL_SIGNIFICANCE = (
    "log10 p bounds the chance that independent genes would give any bicluster this striking: -3 "
    "means at most 1 in 1,000. It is for the bicluster as a whole, and not for each member. It "
    "allows for the search and for each cell's depth. It takes the cells as independent, so a "
    "module may be one of a donor or a batch."
)

_FEW_CONDITIONS = 12
_FEW_GENES = 200


def methods_text(
    matrix: Matrix,
    profiles: Profiles,
    top: int | None,
    gene: str | None,
    *,
    mirror: bool,
    local: bool = True,
) -> str:
    """Describe the search for a paper's methods."""
    only = "" if gene is None else f" Only those that hold {gene} were kept."
    cut = "" if top is None else f" At most the first {top:,} were kept."
    scale = "a log scale (arcsinh)" if profiles.scale.is_log else "the values as given"
    falling = " Genes that followed the reverse order were included." * mirror
    views = (
        "over all conditions, and over all after whitening the conditions. Neighbourhoods of genes"
    )
    if local:
        views = (
            "over all conditions, over all after whitening the conditions, and over subsets of "
            "them. Neighbourhoods of genes and exact orders"
        )
    return (
        f"Order-preserving biclusters were sought among the {len(profiles.rows):,} "
        f"distinct genes that varied over {matrix.shape[1]:,} conditions, with ordomics "
        f"{__version__}.{only} Genes were compared by correlation on {scale}: {views} "
        f"were refined until their members settled. Graded programmes were chosen "
        f"greedily, by the variance that they explained.{falling} Each bicluster "
        "was tested against surrogates of independent genes that kept the covariance of the "
        "conditions, with a Bonferroni correction for the search. Those with p at most 0.05, and a "
        f"stability of at least {MIN_STABILITY:.2f} when each of {N_FOLDS} parts of the "
        "conditions was left out in turn, were kept unless a better one had much the same genes, "
        "or a larger one the same cause. Varimax-rotated principal components that passed Horn's "
        "parallel analysis and that no bicluster marked were added as axes, whatever their p. "
        "Biclusters were ranked by the variance that they explained and the sharpness of their "
        f"edge.{cut}"
    )


def cut_summary(n_kept: int, n_left_out: int) -> list[str]:
    text = f"{option('top', n_kept)} left out {n_left_out:,} more. Without it, all are reported."
    return [text] if n_left_out else []


def advice(matrix: Matrix, profiles: Profiles, gene_row: int | None) -> list[str]:
    """Say why nothing was found, or what to try."""
    n_genes, n_conditions = len(profiles.rows), matrix.shape[1]
    turned = f"If the table has one sample a row, give {option('samples_in_rows', True)}."
    if n_conditions < MIN_CONDITIONS:
        return [
            f"No search is possible with {n_conditions} of the {MIN_CONDITIONS} conditions that it "
            "needs, since any two values are in one order or its reverse. Give a matrix with more "
            "samples, or do not average them."
        ]
    if n_genes < MIN_PROFILES:
        return [
            f"No search is possible: it needs {MIN_PROFILES} distinct genes that vary, and there "
            f"are {n_genes}. To list the orders that a few genes share, use mine or deep. {turned}"
        ]
    if gene_row is not None:
        name = quoted(matrix.rows[gene_row])
        if profiles.of_row[gene_row] == NO_PROFILE:
            return [
                f"{name} does not vary, or has under {MIN_CONDITIONS} values. Try another gene."
            ]
        return [
            f"No genes move with {name} more than chance explains. For its closest partners, "
            f"significant or not, use deep with {option('gene')}."
        ]
    sentences = ["No genes move together more than the relations among the samples explain."]
    if n_conditions < _FEW_CONDITIONS:
        sentences.append(
            f"With {n_conditions} conditions, only a large module can stand out from chance. Keep "
            "replicates as columns of their own, and add samples if you can."
        )
    if n_genes < _FEW_GENES:
        sentences.append(
            "A pattern that most genes share counts as an effect of the samples. If these genes "
            f"were chosen from a larger matrix, search that. {turned}"
        )
    return [*sentences, "To list exact orders, significant or not, use mine or deep."]
