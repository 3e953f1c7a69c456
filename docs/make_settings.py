"""Write docs/settings.md from the study's schema."""

from pathlib import Path

from pydantic import BaseModel

import workbench as wb
from workbench.engine.evaluation import Claim
from workbench.engine.intervention import Intervention
from workbench.engine.probe import Probe
from workbench.engine.registry import lookup
from workbench.engine.scenario import Group, Persona
from workbench.engine.study import Study
from workbench.worlds.feed.sections import Cue
from workbench.worlds.feed.settings import Lasting, StoryRules, Words
from workbench.worlds.forum.settings import Member
from workbench.worlds.town.settings import News, Resident


def table(title: str, section: type[BaseModel], skip: tuple[str, ...] = ()) -> str:
    rows = [f"## {title}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
    for name, field in section.model_fields.items():
        if name not in skip:
            default = "required" if field.is_required() else f"`{field.default!r}`"
            default = "below" if isinstance(field.default, BaseModel) else default
            rows.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(rows)


def page() -> str:
    wb.study()
    study = Study()
    parts = [table(name, type(section)) for name, section in study]
    for world in ("forum", "town", "games", "commons"):
        parts.append(table(f"environment, in the {world} world", lookup("world", world).target.settings, ("world",)))
    parts += [table("environment.lasting", Lasting), table("environment.words", Words)]
    parts += [table("environment.stories", StoryRules)]
    parts += [table("environment.members", Member), table("environment.residents", Resident)]
    parts += [table("environment.news", News), table("evaluation.probes.NAME", Probe), table("evaluation.claim", Claim)]
    parts += [table("model.frame", type(study.model.frame)), table("model.chat", type(study.model.chat))]
    parts += [table("scenario.topic", type(study.scenario.topic))]
    parts += [table("scenario.groups.NAME", Group), table("scenario.personas", Persona)]
    parts += [table("scenario.cues.NAME", Cue), table("Every intervention", Intervention)]
    for name in wb.interventions.__all__:
        kind = getattr(wb.interventions, name)
        if set(kind.model_fields) - set(Intervention.model_fields):
            parts.append(table(f"{name} (kind: {kind.kind})", kind, tuple(Intervention.model_fields)))
    heading = (
        "# Settings\n\nPresets change some of these defaults. `python docs/make_settings.py` writes this page.\n\n"
        "The first five tables are the feed world's. Of `model` and `scenario`, other worlds read `mind`, `language`,\n"
        "`agents` and `interventions`, and most games also the personas. Changing any other is refused."
    )
    return "\n\n".join([heading, *parts]) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("settings.md").write_text(page(), encoding="utf-8")
