"""Results as tidy tables, figures, pages and replication packages, for papers and for other programs."""

from workbench.reports.replication import replication
from workbench.reports.tables import graph, table, write
from workbench.reports.verifying import verify

__all__ = ["graph", "replication", "table", "verify", "write"]
