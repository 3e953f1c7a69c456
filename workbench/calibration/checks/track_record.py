"""How forecasts of each kind have done on waves that they had not seen."""

import numpy as np
import pandas as pd

from workbench.calibration.checks.diagnosis import from_the_catalogue
from workbench.calibration.evidence.survey import Survey
from workbench.calibration.inference.posterior import Posterior
from workbench.engine.study import Study
from workbench.files.catalogue import histories
from workbench.files.places import bundled
from workbench.words import counted
from workbench.worlds.base import opinions_of

_FURTHEST_TESTED = 30  # Years.


def record_of(series: Survey) -> str:
    """How forecasts of this kind did on waves that they had not seen."""
    if series.pace is None:
        return (
            "On five questions, partisan-sorting had 0.94 times the error of assuming no change, and its 90% "
            "intervals held 82% of later shares. The preset opinion-change has been tested more widely."
        )
    record = pd.read_csv(bundled("datasets", "catalogue", "backtests.csv")).set_index(["case", "tables"])
    attrs, has_tables = series.history.attrs, bool(_from_tables(series.study))
    tables = f"{'with' if has_tables else 'without'} tables by cohort or ideology"
    years = series.elapsed[-1] - series.elapsed[series.waves - 1]

    def quoted(case: str, with_tables: bool, tried: str) -> str:
        row = record.loc[case, with_tables]
        return (
            f"In {counted(int(row['fits']), 'backtest')} on {tried}, such forecasts had {row['over local level']:.2f} "
            f"times the error of assuming no change, and their 90% intervals held {row['held']:.0%} of the shares."
        )

    if (domain := attrs.get("domain"), has_tables) in record.index:
        beyond = "" if years <= _FURTHEST_TESTED else f" None went as far as this one's {years:.0f} years."
        return quoted(str(domain), has_tables, f"US questions about {domain}, {tables}") + beyond
    country = histories()["country"].get(attrs.get("name")) if "credit" in attrs else None
    if (country, False) in record.index:
        return quoted(str(country), False, f"surveys from {country}")
    abroad = record.loc[("other countries", False), "over local level"]
    return (
        f"{quoted('any domain', has_tables, f'US questions from new domains, {tables}')} In other countries the error "
        f"was {abroad:.2f} times. This history may move otherwise: test it on held-out waves."
    )


def departures(fit: Posterior, series: Survey) -> str:
    """How this forecast differs from those in the record."""
    if series.pace is None:
        return ""
    past, ahead = np.diff(series.elapsed[[0, series.waves - 1, -1]])
    if series.pace.until is None:
        return " This one starts too early to borrow from the bundled histories, so expect it to do worse."
    if series.pace.own and ahead > 2 * past:
        return " This one also looks more than twice as far ahead as its waves go back, which none of those did."
    if not all(key in fit.priors and from_the_catalogue(fit, key) for key in _from_tables(fit.study)):
        return " Those had priors learned from the bundled histories, and this one has yours."
    return ""


def _from_tables(study: Study) -> list[str]:
    return [key for key, mechanism in opinions_of(study).mechanisms.items() if mechanism.table and mechanism.is_at_work]
