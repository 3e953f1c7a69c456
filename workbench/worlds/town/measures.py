"""What a town's residents remember, and whether the log bears out what they claim."""

import pandas as pd
import xarray as xr

from workbench.worlds.toolkit import WorkbenchError, events_of, study_of
from workbench.worlds.town.settings import News, TownSettings

MEMORIES = ("know", "see", "hear", "reflect")


def memories(run: xr.Dataset, agent: int | str, *, replicate: int = 0) -> pd.DataFrame:
    """One resident's memory stream, with the steps at which each was made and last recalled, and what it cites.

    Parameters
    ----------
    run
        A run of the town.
    agent
        A resident's number or name.
    replicate
        Which of the run's replicates.

    Returns
    -------
    pandas.DataFrame
        A row for each memory, oldest first.

    Examples
    --------
    >>> import workbench as wb
    >>> small = {"model.language": "smollm2-135m", "scenario.agents": 3, "simulator.steps": 1}
    >>> run = wb.simulate(wb.study("town", small))
    >>> wb.measures.memories(run, "Nora").columns.tolist()
    ['kind', 'text', 'importance', 'created', 'accessed', 'cites']
    """
    events = _events(run)
    agent = dict(zip(run["name"].values, run["agent"].values, strict=True)).get(agent, agent)
    if agent not in run["agent"].values or replicate not in run["replicate"].values:
        raise WorkbenchError(f"The run has no agent {agent} in replicate {replicate}. See run.agent and run.replicate.")
    own = events[(events["replicate"] == replicate) & (events["agent"] == agent)]
    names = {"post": "memory", "action": "kind", "step": "created", "value": "importance"}
    table = own[own["action"].isin(MEMORIES)].rename(columns=names).set_index("memory")
    cited = own[own["action"] == "cite"].groupby("post")["parent"].agg(list)
    return table[["kind", "text", "importance", "created"]].assign(
        accessed=own[own["action"].isin([*MEMORIES, "recall"])].groupby("post")["step"].max(),
        cites=[tuple(cited.get(memory, ())) for memory in table.index],
    )


def claims(run: xr.Dataset) -> pd.DataFrame:
    """Every claim that a resident made, and whether what the log shows them to have observed by then `supported` it.

    The kinds are `talk` (an utterance about the news), `citation` (a reflection's evidence), and from the closing
    interview `news` and `person`. Only in those two can `claimed` be False.

    Parameters
    ----------
    run
        A run of the town.

    Returns
    -------
    pandas.DataFrame
        A row for each claim, with its `kind`, what it is `about`, and whether it was `claimed` and `supported`.

    Examples
    --------
    >>> import workbench as wb
    >>> small = {"model.language": "smollm2-135m", "scenario.agents": 3, "simulator.steps": 1}
    >>> run = wb.simulate(wb.study("town", small))
    >>> claims = wb.measures.claims(run)
    >>> unfounded = claims[claims["claimed"] & ~claims["supported"]]
    """
    log = _events(run)
    news: News = study_of(run).environment.news  # type: ignore[attr-defined]
    names = dict(zip(run["agent"].values.tolist(), run["name"].values, strict=True))
    rows = []
    for replicate, events in log.groupby("replicate"):
        observed: dict[int, list[str]] = {agent: [] for agent in names}
        counts = dict.fromkeys(names, 0)
        for event in events.to_dict("records"):
            agent, action, about = event["agent"], event["action"], event["text"]
            claim = None
            if action in MEMORIES:
                counts[agent] += 1
                if action != "reflect":
                    observed[agent].append(about)
            elif action == "cite":
                claim, about = ("citation", True, event["parent"] < event["post"] < counts[agent]), str(event["parent"])
            elif action == "say" and news.is_in(about):
                claim = ("talk", True, any(map(news.is_in, observed[agent])))
            elif action == "claim":
                subject = news if event["other"] < 0 else news.model_copy(update={"word": names[event["other"]]})
                kind = "news" if event["other"] < 0 else "person"
                claim = (kind, event["value"] > 0.5, any(map(subject.is_in, observed[agent])))
            if claim:
                rows.append((replicate, event["step"], agent, claim[0], about, *claim[1:]))
    columns = ["replicate", "step", "agent", "kind", "about", "claimed", "supported"]
    return pd.DataFrame(rows, columns=columns).astype({"claimed": bool, "supported": bool})


def _events(run: xr.Dataset) -> pd.DataFrame:
    if not isinstance(study_of(run).environment, TownSettings):
        raise WorkbenchError("Only the town world has memory streams. For what others did, see wb.action_log.")
    return events_of(run)
