"""How much of a distilled forecast could be an artefact of distilling?"""

import numpy as np
import pandas as pd
import xarray as xr

from workbench.calibration.bank import as_bank, run_point
from workbench.calibration.space import Space
from workbench.calibration.target import Series
from workbench.engine.loop import Replicate
from workbench.engine.run import assemble, table_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.worlds.feed.language_minds import DistilledMind

_PAIRS = 8


def live_check(series: Series, study: Study, forecast: xr.DataArray, decisions: int) -> pd.Series:
    if study.model.mind != "distilled" or study.model.shuffle_leans is not None:
        raise WorkbenchError("The live check is for fits of the distilled mind, with its leans unshuffled.")
    if not forecast.size or decisions < 10:
        raise WorkbenchError("The live check needs held-out waves and at least 10 decisions. Set train_until.")
    table = _rescored(study, decisions)
    error = table["live"] - table["distilled"]
    bias = error.groupby(table["group"]).mean()

    # A steady error in the lean acts on a group like a cue of that size times the peer gain.
    cue = {"at": study.simulator.start, "push": study.model.peer_gain, "groups": bias.to_dict()}
    arms = []
    for arm in (study, study.replace({"scenario.cues.live error": cue})):
        runs = as_bank(Space({}), np.empty((_PAIRS, 0)), [run_point(arm, replicate) for replicate in range(_PAIRS)])
        arms.append(series.simulated_shares(runs).mean(axis=0))
    shift = arms[1] - arms[0]
    # Whatever builds up by the origin is absorbed by the discrepancy term.
    implied = np.abs(shift[series.waves :] - shift[series.waves - 1])
    low, high = forecast.quantile([0.05, 0.95], "draw").values
    return pd.Series(
        {
            "decisions": len(table),
            "correlation": table["live"].corr(table["distilled"]),
            "lean_error": np.sqrt((error**2).mean()),
            "largest_group_bias": bias.abs().max(),
            "mean_share_error": implied.mean(),
            "largest_share_error": implied.max(),
            "mean_width_90": (high - low).mean(),
        }
    )


def _rescored(study: Study, decisions: int) -> pd.DataFrame:
    """A random sample of a run's logged decisions, with the lean of each feed by both minds."""
    logged = study.replace({"simulator.record": "everything"})
    running = Replicate(logged, 0)
    run = assemble(logged, [running.finished()])
    mind: DistilledMind = running.world.mind  # type: ignore[attr-defined]
    reads = table_of(run, "event").query("action == 'read'").groupby(["step", "agent"])[["post", "text"]].agg(list)
    if len(reads) < 10:
        raise WorkbenchError("Hardly anyone reads a feed in this society, so there is nothing to check.")
    reads = reads.sample(min(decisions, len(reads)), random_state=study.simulator.seed)
    agents = reads.index.get_level_values("agent").to_numpy()
    distilled = [
        mind.pull(np.array([agent]), np.array([posts]))[0] for agent, posts in zip(agents, reads["post"], strict=True)
    ]
    live = mind.instrument.feed_leans(mind.world.agents.persona[agents], reads["text"].tolist(), mind.reading_size)
    return pd.DataFrame({"group": run["group"].values[agents], "distilled": distilled, "live": live})
