"""Results as tidy tables, figures, pages and replication packages, for papers and for other programs."""

from workbench.experiments.rows import graph
from workbench.reports.replication import replication
from workbench.reports.verifying import verify
from workbench.reports.writing import table, write

__all__ = ["graph", "replication", "table", "verify", "write"]
