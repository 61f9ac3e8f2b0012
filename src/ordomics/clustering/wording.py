"""What a clustering says of itself."""

from ordomics.clustering.structure import MOST_TRIED, N_CLOUDS
from ordomics.report.clustering.record import SIGNIFICANCE, Record, rounded_down
from ordomics.report.page import counted
from ordomics.version import __version__

_SEPARATION = {
    "weak": "They are weakly separated, so their number and borders are uncertain",
    "moderate": "They are moderately separated",
    "clear": "They are clearly separated",
}


def summary(record: Record, *, is_asked: bool) -> list[str]:
    return [*_verdict(record, is_asked), *_cautions(record, is_asked), *_agreement(record)]


def _verdict(record: Record, is_asked: bool) -> list[str]:
    cut, samples = record.chosen, counted(len(record.samples), "sample")
    if cut is None:
        return [
            f"No clear structure: the {samples} are left as one cluster.",
            f"No cut into up to {record.cuts[-1].n_clusters} clusters is better than cuts of data "
            f"that have none (smallest p = {min(each.p for each in record.cuts):.2f}). Small or "
            "faint groups can be missed; --clusters K cuts the tree all the same.",
        ]
    figures = (
        f"mean silhouette {rounded_down(cut.silhouette)}, where data without clusters give "
        f"{cut.cloud_low:.2f} to {cut.cloud_high:.2f}; p = {cut.p:.2f}"
    )
    separation = _SEPARATION.get(record.structure, "The data give no clear evidence for them")
    return [
        f"{samples} in {cut.n_clusters} clusters, "
        f"{'as asked for' if is_asked else 'a number chosen from the data'}.",
        f"{separation} ({figures}).",
    ]


def _cautions(record: Record, is_asked: bool) -> list[str]:
    lines = []
    if not is_asked and record.n_clusters == MOST_TRIED:
        lines.append(f"No more than {MOST_TRIED} were tried; --clusters K asks for more.")
    if not is_asked and (rivals := _rivals(record)):
        lines.append(f"Other numbers of clusters fit about as well: {', '.join(map(str, rivals))}.")
    if n_tiny := sum(size < 3 for size in record.sizes):
        lines.append(f"Clusters of only one or two samples, which may be outliers: {n_tiny}.")
    return lines


def _rivals(record: Record) -> list[int]:
    """Those whose silhouette falls short of the best by less than chance alone moves it."""
    if (best := record.chosen) is None:
        return []
    least = best.silhouette - (best.cloud_high - best.cloud_low) / 2
    others = (cut for cut in record.cuts if cut.beats_chance and cut != best)
    return [cut.n_clusters for cut in others if cut.silhouette >= least]


def _agreement(record: Record) -> list[str]:
    if record.labels is None:
        return []
    if record.adjusted_rand is None:
        return ["Agreement needs two or more labels, and two samples that share one."]
    return [
        f"Agreement with the labels of {counted(sum(map(bool, record.labels)), 'sample')}: "
        f"adjusted Rand index {rounded_down(record.adjusted_rand)} (0 is chance, 1 is perfect)."
    ]


def methods(record: Record, scaling: str, n_genes: int, *, is_asked: bool) -> str:
    choice = (
        f"The tree was cut into {record.n_clusters} clusters, a number set by the user."
        if is_asked
        else f"Of the cuts with p up to {SIGNIFICANCE}, that with the highest silhouette was "
        "taken; without one, the samples were left as one cluster."
    )
    rows, columns = record.shape
    return (
        f"Samples were clustered with ordomics {__version__}, without the use of labels. {scaling} "
        f"The {counted(n_genes, 'gene')} of highest variance were centred and reduced to "
        f"{counted(len(record.explained), 'principal component')} ({sum(record.explained):.0%} of "
        f"their variance). A hexagonal self-organising map of {rows} by {columns} units was "
        "trained on these by batch updates, and the samples of its units were merged by Ward's "
        "linkage. The mean silhouette of each cut, on the components, was compared with those of "
        f"{N_CLOUDS} single Gaussian clouds of the same variances, mapped and cut in the same way; "
        f"p, which cannot be under {1 / (N_CLOUDS + 1):.2f}, was corrected for the "
        f"{counted(len(record.cuts), 'cut')} tried. {choice}"
    )
