"""Learn the constants from many histories at once, by the likelihood of their waves up to one year.

Near its priors a society is linear in its settings, so one run for each setting stands in for a bank. Each history has
its own settings and pace, drawn from the priors that are being learned.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy import linalg, optimize, stats
from scipy.special import logsumexp

from workbench.calibration.discrepancy.components import CLUSTERING, LASTING, OF_A_WAVE, Components, Measured, name_of
from workbench.calibration.discrepancy.constants import DISCREPANCY, Constants, guessed
from workbench.calibration.emulator.bank import as_bank, run_point
from workbench.calibration.emulator.space import Space
from workbench.calibration.evidence.alignment import survey_for
from workbench.calibration.evidence.survey import Survey
from workbench.engine.study import Study
from workbench.worlds.feed.opinions import ALIGNMENT, COHORT_WEIGHT, FIRST_GUESSES, PERSONA_GROWTH

FEWEST_WAVES = 4
_TRIED = {COHORT_WEIGHT: 1.0, ALIGNMENT: 0.01, PERSONA_GROWTH: 0.005}
_PARTS = (*LASTING, *OF_A_WAVE)
_DOUBT = 3.0  # The SD of a prior on each log variance, which keeps those that the waves cannot show finite.
_PACES = np.geomspace(0.1, 8, 40)


@dataclass(frozen=True)
class Lesson:
    """One history's training waves, and what a unit of each setting does to them."""

    components: Components
    moves: np.ndarray
    """The cuts that were seen, less those of a society in which nothing happens."""
    responses: dict[str, np.ndarray]


def responses_of(series: Survey) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The summaries of a society at rest, and their change for a unit of each setting."""
    at_rest = series.study.replace(dict.fromkeys([*_TRIED, "model.peer_gain"], 0))
    studies = [at_rest, *(at_rest.replace({key: value}) for key, value in _TRIED.items())]
    runs = as_bank(Space({}), np.empty((len(studies), 0)), [run_point(study, 0, [series]) for study in studies])
    rest, *moved = series.summaries(runs)
    return rest, {key: (run - rest) / value for (key, value), run in zip(_TRIED.items(), moved, strict=True)}


def lesson_from(study: Study, history: xr.Dataset, until: int) -> Lesson | None:
    """None if the history has too few waves by then. Later waves are cut off before anything reads it."""
    history = history.sel(time=slice(None, until))
    if history.sizes["time"] < FEWEST_WAVES:
        return None
    series = survey_for(study, history, None)
    waves = series.as_waves
    components = Components(waves.elapsed / 10, waves.sides, Measured.of(waves.shares, waves.n))
    (rest, responses), seen = responses_of(series), components.training.indices
    moves = (components.training.cuts.ravel() - rest)[seen]
    return Lesson(components, moves, {key: response[seen] for key, response in responses.items()})


def learn(lessons: Sequence[Lesson], until: int, settings: Sequence[str]) -> Constants:
    """The likeliest sizes of the discrepancy, and priors of these settings. Other settings are taken to be 0."""
    guess = guessed(tables=COHORT_WEIGHT in settings)
    names = [*map(name_of, _PARTS), CLUSTERING]
    spreads = [FIRST_GUESSES[key].parameters["sigma"] for key in settings]
    centre = 2 * np.log([*(guess.sizes[name] for name in names), *spreads])
    logs, means = centre.copy(), np.zeros(len(settings))
    for _ in range(40):
        score, information, pull, precision = map(
            sum, zip(*(_slopes(lesson, np.exp(logs), means, settings) for lesson in lessons), strict=True)
        )
        score = score - (logs - centre) / _DOUBT**2
        step = np.linalg.solve(information + np.eye(len(logs)) * (1 / _DOUBT**2 + 0.5), score)
        logs, means = logs + step.clip(-1, 1), means + np.linalg.lstsq(precision, pull)[0]
        if score @ step < 0.05:
            break
    sizes = dict(zip([*names, *settings], np.exp(logs / 2).tolist(), strict=True))
    priors = {key: _normal("Normal", mean, sizes.pop(key)) for key, mean in zip(settings, means, strict=True)}
    priors[DISCREPANCY] = _pace_prior(lessons, sizes, priors)
    sizes = {name: _rounded(size) for name, size in sizes.items()}
    return Constants.model_validate(guess.model_dump() | {"until": until, "sizes": sizes, "priors": priors})


def _normal(family: str, mu: float, sigma: float) -> dict:
    return {"family": family, "mu": _rounded(mu), "sigma": _rounded(sigma)}


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _covariances(lesson: Lesson, sizes: Mapping[str, float], spreads: Mapping[str, float]) -> list[np.ndarray]:
    """Of what does not depend on a history's pace, and of what does."""
    components, seen = lesson.components, lesson.components.training.indices
    fixed = (components.offset() + components.covariance(sizes, OF_A_WAVE))[np.ix_(seen, seen)]
    fixed += (1 + sizes[CLUSTERING] ** 2) * components.training.noise
    for key, spread in spreads.items():
        fixed += spread**2 * np.outer(lesson.responses[key], lesson.responses[key])
    return [fixed, components.covariance(sizes, LASTING)[np.ix_(seen, seen)]]


def _slopes(
    lesson: Lesson, variances: np.ndarray, means: np.ndarray, settings: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The log-likelihood's gradient and average information in the log variances, and the same in the means."""
    components, seen, noise = lesson.components, lesson.components.training.indices, lesson.components.training.noise
    sizes = dict(zip([*map(name_of, _PARTS), CLUSTERING, *settings], np.sqrt(variances), strict=True))
    inverse = linalg.inv(sum(_covariances(lesson, sizes, {key: sizes[key] for key in settings})))
    responses = np.array([lesson.responses[key] for key in settings]).reshape(-1, len(seen))
    weighed = inverse @ (lesson.moves - means @ responses)

    # On the whole grid of waves and cells, each part's covariance is a Kronecker product, which need not be formed.
    shape = (len(components.decades), len(components.start))
    on_grid, inverse_on_grid = np.zeros(np.prod(shape)), np.zeros((np.prod(shape),) * 2)
    on_grid[seen], inverse_on_grid[np.ix_(seen, seen)] = weighed, inverse
    over_time = {
        how: np.einsum("tu,tcud->cd", k, inverse_on_grid.reshape(shape * 2)) for how, k in components.how.items()
    }
    products = [
        (components.how[how] @ on_grid.reshape(shape) @ components.who[who]).ravel()[seen] for who, how in _PARTS
    ]
    traces = [(over_time[how] * components.who[who]).sum() for who, how in _PARTS]
    products += [noise @ weighed, *(response * (response @ weighed) for response in responses)]
    traces += [(inverse * noise).sum(), *(response @ inverse @ response for response in responses)]

    scaled = variances[:, None] * np.array(products)
    score = (scaled @ weighed - variances * np.array(traces)) / 2
    return score, scaled @ inverse @ scaled.T / 2, responses @ weighed, responses @ inverse @ responses.T


def _pace_prior(lessons: Sequence[Lesson], sizes: Mapping[str, float], priors: Mapping[str, dict]) -> dict:
    """Some questions move more than others: the log-normal spread of that multiple."""
    rows = []
    for lesson in lessons:
        fixed, lasting = _covariances(lesson, sizes, {key: prior["sigma"] for key, prior in priors.items()})
        spectrum, rotation = linalg.eigh(lasting, fixed)
        left = lesson.moves - sum(prior["mu"] * lesson.responses[key] for key, prior in priors.items())
        variances = 1 + _PACES[:, None] ** 2 * np.maximum(spectrum, 0)
        rows.append(-((left @ rotation) ** 2 / variances + np.log(variances)).sum(axis=1) / 2)

    def surprise(prior: np.ndarray) -> float:
        masses = stats.norm.logpdf(np.log(_PACES), *prior)
        return -float(logsumexp(np.array(rows) + masses - logsumexp(masses), axis=1).sum())

    return _normal("LogNormal", *optimize.minimize(surprise, [0, 0.4], bounds=[(-1, 1), (0.15, 1)]).x)
