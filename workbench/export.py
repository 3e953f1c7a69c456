"""Results as tidy tables, graphs and pages, for pandas, R, Stata, spreadsheets, Gephi and browsers."""

from workbench.reports.tables import graph, table, write

__all__ = ["graph", "table", "write"]
