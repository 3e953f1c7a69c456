import numpy as np
import pandas as pd
import pytest
from browsing import SCRIPT


@pytest.fixture(scope="session")
def survey_file(tmp_path_factory):
    """Invented respondents, over a megabyte of them, with markup in a column's name and in a group's."""
    random, count = np.random.default_rng(0), 16_000
    table = pd.DataFrame(
        {
            "year": random.integers(2010, 2016, count),
            f"side {SCRIPT}": random.choice([f"left {SCRIPT}", "right"], count),
            "view": random.choice([1, 2, 3, 98], count, p=[0.3, 0.3, 0.37, 0.03]),
            "comment": "x" * 40,
        }
    )
    path = tmp_path_factory.mktemp("survey") / "poll.csv"
    table.to_csv(path, index=False)
    return path
