"""Tables, plots and pages for the benchmark reports. Names are escaped in every format.

Importing this package does not load matplotlib; `tgmcf.evaluation.reports.plots` does.
"""

from tgmcf.evaluation.reports.page import ReportImage, write_report
from tgmcf.evaluation.reports.selection import PlotSelection
from tgmcf.evaluation.reports.staging import stage_report_directory
from tgmcf.evaluation.reports.tables import Cell, Table, print_table
from tgmcf.evaluation.reports.timelines import IouSeries, Timeline

__all__ = [
    "Cell",
    "IouSeries",
    "PlotSelection",
    "ReportImage",
    "Table",
    "Timeline",
    "print_table",
    "stage_report_directory",
    "write_report",
]
