"""The reports of ``train`` and ``predict``, and their figures."""

from ordomics.report.classification.figures import figure
from ordomics.report.classification.page import (
    page_context,
    summary_html,
    write_classification_report,
)

__all__ = ["figure", "page_context", "summary_html", "write_classification_report"]
