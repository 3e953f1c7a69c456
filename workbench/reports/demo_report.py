"""One offline HTML page that sets a study's results beside what each does and does not show."""

import json
import os
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from workbench import plots
from workbench.calibration.fit import Fit
from workbench.engine.run import study_of, table_of
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect
from workbench.files.ownership import export_text
from workbench.language.catalogue import identity_in_words
from workbench.metrics.named import measure
from workbench.metrics.narratives import narratives
from workbench.metrics.polarization import polarization
from workbench.plots.drawing import Drawing
from workbench.plots.forecasts import mean_coverage
from workbench.plots.web import as_html
from workbench.reports.html import offline_page

_POSTS_SHOWN = 8
_BELIEVING = "belief_time:rumour"


def write_report(
    path: str | os.PathLike[str], *, story: Comparison, live: xr.Dataset, run: xr.Dataset, effect: Effect, fit: Fit
) -> None:
    found = narratives(run)
    alone = story.control
    arms = {"left alone": alone, **story.arms}
    belief = {name: measure(arm, ["belief:rumour"])["belief:rumour"] for name, arm in arms.items()}
    figures = {
        "belief": plots.measures.arms_over_time(belief, alone),
        "wordings": plots.wordings(alone),
        "forecast": plots.forecast(fit),
        "effect": plots.effect(effect),
        "opinions": plots.opinions(run),
        "variance": plots.measure(run, "variance"),
        "narratives": plots.narratives(found),
    }
    ends = polarization(run)[["group_gap", "variance", "bimodality"]].mean("replicate").isel(step=[0, -1])
    page = offline_page(
        "report.html",
        figures={name: as_html(Drawing.of(figure)) for name, figure in figures.items()},
        square=study_of(alone),
        story=story.table(),
        believed=measure(alone, [_BELIEVING])[_BELIEVING].isel(step=-1).mean().item(),
        identity=identity_in_words(study_of(run).model.language, run.attrs["model_sha256"]),
        pairs=alone.sizes["replicate"],
        fit=fit,
        held_out=fit.forecast["time"].values,
        scores=fit.scores,
        mean_coverage=mean_coverage(fit),
        parameters=fit.summary(),
        effect=effect,
        effects=effect.summary(),
        run=run,
        study=study_of(run),
        live_study=study_of(live),
        ends={name: values.values for name, values in ends.items()},
        narratives=found[["sentence", "keywords"]].to_dataframe(),
        posts=_posts(live),
        fidelity=json.loads(run.attrs["fidelity"]),
    )
    export_text(path, page)


def _posts(live: xr.Dataset) -> list[dict[Any, Any]]:
    """The first posts written in context, in order and unselected."""
    events = table_of(live, "event")
    posts = events[events["action"].isin(["post", "reply"]) & (events["step"] > 0)].head(_POSTS_SHOWN)
    labels = live["label"].sel(answer=np.round(posts["value"].to_numpy()).astype(int)).values
    table = pd.DataFrame(
        {"who": live["persona"].values[posts["agent"]], "holds": labels, "text": posts["text"].to_numpy()}
    )
    return table.to_dict("records")
