"""What the feed's settings mean to the calibrator and the audit."""

from collections.abc import Mapping
from typing import Any

from workbench.engine.priors import Prior
from workbench.worlds.feed.settings import FeedStudy
from workbench.worlds.opinions import CohortTable, Mechanism, Opinions

COHORT_WEIGHT, ALIGNMENT, PERSONA_GROWTH = "scenario.cohort_weight", "scenario.alignment", "model.persona_growth"
_NO_PEERS = {
    "model.peer_gain": 0,
    "model.out_group_gain": None,
    "evaluation.priors.model.peer_gain": None,
    "evaluation.priors.model.out_group_gain": None,
}

_NO_TURNOVER = {"scenario.switching": 0, "scenario.replacement": 0}

_CANDIDATES: dict[str, dict[str, Any]] = {
    "discrepancy alone": {"model.mind": "coded", "model.openness": 0, **_NO_TURNOVER, "evaluation.priors": {}},
    "no interaction": _NO_PEERS,
    "switching": {
        **_NO_PEERS,
        "model.mind": "coded",
        "model.persona_gain": 0,
        "evaluation.priors.model.persona_gain": None,
        "evaluation.priors.scenario.switching": {"family": "HalfNormal", "sigma": 0.02},
    },
    "coded": {"model.mind": "coded"},
    "distilled": {"model.mind": "distilled"},
    "shuffled leans": {"model.mind": "distilled", "model.shuffle_leans": 1},
    "friedkin-johnsen": {
        "model.mind": "friedkin-johnsen",
        "evaluation.priors": {
            "model.openness": {"family": "LogNormal", "mu": -3, "sigma": 0.8},
            "model.options.susceptibility": {"family": "Uniform", "lower": 0, "upper": 1},
        },
    },
}


def _normal(mu: float, sigma: float) -> Prior:
    return Prior(family="Normal", parameters={"mu": mu, "sigma": sigma})


FIRST_GUESSES = {COHORT_WEIGHT: _normal(0.5, 0.5), ALIGNMENT: _normal(0, 0.02), PERSONA_GROWTH: _normal(0, 0.005)}


def opinions_in(study: FeedStudy) -> Opinions:
    model, scenario = study.model, study.scenario

    def borrowed(key: str, words: str, needs: Any, **about: Any) -> dict[str, Mechanism]:
        return {
            key: Mechanism(words, is_of_the_topic=True, first_guess=FIRST_GUESSES[key], is_at_work=bool(needs), **about)
        }

    def with_tables(cohorts: CohortTable | None, leans: Mapping[str, float]) -> dict[str, Any]:
        if cohorts is None:  # Any that the study has were another history's, or rest on later waves.
            gone = {"scenario.cohorts": [], "scenario.replacement": 0} if scenario.cohorts else {}
            return {"scenario.ideology": leans, **gone}
        rows = zip(cohorts.ages, cohorts.sizes, cohorts.leans, strict=True)
        each = [{"age": age, "size": size, "lean": lean} for age, size, lean in rows]
        return {"scenario.ideology": leans, "scenario.cohorts": each, "scenario.replacement": cohorts.turnover}

    def misread(errors: Mapping[str, float]) -> dict[str, Any]:
        """It acts on a group like a cue of that size times the peer gain."""
        return {"scenario.cues.live error": {"at": study.simulator.start, "push": model.peer_gain, "groups": errors}}

    # A rule of its own would go on hearing others.
    apart = {"no interaction": {**_NO_PEERS, "model.mind": "coded"}} if model.needs.positions else {}
    return Opinions(
        influence=None if model.needs.positions else "model.peer_gain",
        stability="model.anchor",
        mechanisms={
            **borrowed(COHORT_WEIGHT, "new generations replacing old ones", scenario.cohorts, table="cohort"),
            **borrowed(ALIGNMENT, "groups sorting by ideology", scenario.ideology, table="ideology", is_a_rate=True),
            **borrowed(PERSONA_GROWTH, "people siding more with their own kind", model.uses_language, is_a_rate=True),
            "model.drift": Mechanism("a push on everyone", is_of_the_topic=True),
            "model.persona_gain": Mechanism("the influence of who people are", is_of_the_topic=True),
            "model.peer_gain": Mechanism("influence through the feed"),
            "scenario.switching": Mechanism("people changing group"),
            "model.openness": Mechanism("people's readiness to reconsider", is_off_at_zero=False),
        },
        candidates=_CANDIDATES | apart,
        with_tables=with_tables,
        misread=misread,
        keeps_feelings=bool(study.environment.lasting) and not model.needs.positions,
    )
