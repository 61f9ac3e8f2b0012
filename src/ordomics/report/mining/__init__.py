"""The report of the mining commands."""

from ordomics.report.mining.documents import MOST_SHOWN, summary_html, write_mining_report

__all__ = ["MOST_SHOWN", "summary_html", "write_mining_report"]
