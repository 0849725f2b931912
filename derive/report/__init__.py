"""The main report: softmax with cross-entropy, for a general number of classes."""

from derive.report.chapters import main_report
from derive.report.workings import Workings

__all__ = ["Workings", "main_report"]
