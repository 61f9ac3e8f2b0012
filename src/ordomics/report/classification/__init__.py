"""The reports of ``train`` and ``predict``, and their figures."""

from ordomics.report.classification.figures import all_figures, figure
from ordomics.report.classification.page import (
    page_context,
    summary_html,
    write_classification_report,
)

__all__ = ["all_figures", "figure", "page_context", "summary_html", "write_classification_report"]
