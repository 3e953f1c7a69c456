"""The small toolkit that views are built from: a live page, its controls, and its one job."""
