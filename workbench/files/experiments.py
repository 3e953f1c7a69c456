"""Published figures from experiments with people."""

import functools

import pandas as pd

from workbench.files.places import bundled
from workbench.files.text import read_yaml


def experiment_table(name: str) -> pd.DataFrame:
    """Published figures from one of the bundled experiments with people.

    Parameters
    ----------
    name
        A file of datasets/experiments, without its ending.

    Returns
    -------
    pandas.DataFrame
        A copy of the table.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.extend.experiment_table("milgram")["share_administered"].iloc[-1].item()
    0.65
    """
    return _table(name).copy()


@functools.cache
def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(bundled("datasets", "experiments", f"{name}.csv"))


@functools.cache
def experiment_credit(name: str) -> str:
    """Its source and cautions, by the name of a game or a table."""
    return str(read_yaml(bundled("datasets", "experiments", "about.yaml"))[name])
