"""The reports of ``train`` and ``predict``, and their figures."""

from ordomics.report.classification.documents import summary_html, write_classification_report
from ordomics.report.classification.figures import figure

__all__ = ["figure", "summary_html", "write_classification_report"]
