"""The report of ``enrich``, and its figures."""

from ordomics.report.enrichment.documents import summary_html, write_enrichment_report
from ordomics.report.enrichment.figures import dot_figure, overview_figure

__all__ = ["dot_figure", "overview_figure", "summary_html", "write_enrichment_report"]
