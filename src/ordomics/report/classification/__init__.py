"""The reports of ``train`` and ``predict``, and their figures."""

from ordomics.report.classification.figures import figure
from ordomics.report.classification.page import summary_html, write_classification_report

__all__ = ["figure", "summary_html", "write_classification_report"]
