"""The page and the notebook display of a clustering."""

from os import PathLike

from ordomics.report.clustering import panels
from ordomics.report.clustering.marks import NO_LABEL
from ordomics.report.clustering.record import SIGNIFICANCE, Record
from ordomics.report.page import render_fragment, write_page
from ordomics.results.folder import RunRecord


def write_clustering_report(path: str | PathLike[str], record: Record, run: RunRecord) -> None:
    figures = {
        "u-matrix": panels.u_matrix(record),
        "hit-map": panels.hit_map(record),
        "pca": panels.pca(record),
        "silhouettes": panels.silhouettes(record),
        "dendrogram": panels.dendrogram(record),
    }
    context = {"record": record, "no_label": NO_LABEL, "significance": SIGNIFICANCE}
    write_page(path, "clustering.html", run=run, data={"figures": figures}, **context)


def summary_html(record: Record, run: RunRecord) -> str:
    return render_fragment("clustering_summary.html", record=record, run=run, no_label=NO_LABEL)
