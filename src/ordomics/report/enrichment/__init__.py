"""The report of ``enrich``, and its figures."""

from ordomics.report.enrichment.figures import dot_figure, overview_figure
from ordomics.report.enrichment.page import summary_html, write_enrichment_report

__all__ = ["dot_figure", "overview_figure", "summary_html", "write_enrichment_report"]
