"""A study: everything that decides a result, in five frozen sections."""

import json
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, SerializeAsAny, model_validator

from workbench.engine import dotted, registry
from workbench.engine.clock import Clock, Moment
from workbench.engine.evaluation import Evaluation
from workbench.engine.fingerprint import fingerprint
from workbench.engine.registry import DEFAULT_WORLD, Needs
from workbench.engine.scenario import Scenario, resolved_groups
from workbench.errors import WorkbenchError, check_known, suggest
from workbench.files import migrations
from workbench.files.markup import folded, joined, table, tag
from workbench.files.text import dump_yaml
from workbench.language.catalogue import SERVER
from workbench.language.embeddings import edition_of
from workbench.language.frames import ChatFrame, Frame
from workbench.language.model import LanguageModel, digest_if_here, language_model
from workbench.language.packs import SHIPPED_MODEL
from workbench.language.reader import reader_of
from workbench.language.sources import NotStored, stored_only
from workbench.section import Section, StudySection, validated
from workbench.words import counted

SEEDS = 2
"""How many replicates share each draw of a fit's settings, so that chance can be told from doubt about those."""
_ALWAYS_READ = (
    *("simulator.seed", "simulator.steps", "simulator.replicates", "simulator.workers", "simulator.record"),
    *("simulator.start", "simulator.time_unit", "scenario.agents", "scenario.interventions"),
    *("evaluation.", "environment."),
)


class Simulator(StudySection):
    """How the study is run."""

    seed: int = Field(1, ge=0)
    """The same study and seed give the same run."""
    steps: int = Field(30, ge=1, le=100_000)
    """How many steps follow the starting state."""
    replicates: int = Field(1, ge=1, le=100_000)
    """How many times the society is run, each time with different random draws."""
    workers: int = Field(1, ge=1, le=1024)
    """How many processes share the runs. Results do not depend on it."""
    start: Moment = 0.0
    """The time of step 0: a number or a date."""
    step_length: float = Field(1.0, gt=0)
    """The length of a step, in units of time. Every rate is per unit of time."""
    time_unit: Literal["hour", "day", "week", "month", "year"] = "year"
    """The unit of time."""
    record: Literal["everything", "opinions", "shares"] = "everything"
    """What a run keeps: `opinions` drops events and ties, and `shares` keeps only each group's answers."""


class Model(StudySection):
    """How agents decide."""

    at_the_outset = frozenset({"mind", "language", "prompting", "frame", "chat"})
    for_the_host = frozenset({"language", "prompting"})

    mind: str = "distilled"
    """How agents decide: `live` (the model reads every feed), `distilled` (the fast approximation: it reads each post
    once), `coded` (rule-based, with no model), a classic rule such as `degroot`, or one that you registered."""
    language: str = SHIPPED_MODEL
    """The language model: `smollm3-3b`, the path of a GGUF file, a Hugging Face repository, or `server:NAME`. For
    trying code there are `smollm2-135m`, `-360m` and `-1.7b`."""
    prompting: Literal["chat", "plain"] | None = None
    """Whether the model gets chat messages, or plain text to continue. By default chat, if the model has a chat
    template and is not SmolLM2."""
    frame: Frame = Frame()
    """The wording of the prompts, with plain prompting."""
    chat: ChatFrame = ChatFrame()
    """The wording of the prompts, with chat prompting."""

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if self.language.startswith(SERVER):
            if not self.language.removeprefix(SERVER).strip() or "://" in self.language:
                raise ValueError(
                    "after server: give the model's name, as in server:qwen3:8b. The address goes in the environment "
                    "variable WORKBENCH_SERVER."
                )
            if self.prompting == "plain":
                raise ValueError("a server takes only chat messages. Set model.prompting=chat.")
        return self

    def loaded(self) -> LanguageModel:
        """Its language model. The weights are read only if an answer is not stored."""
        return language_model(self.language, self.prompting)

    @property
    def needs(self) -> Needs:
        """What its mind has declared."""
        entry = registry.entries.get(("mind", self.mind))
        return getattr(entry and entry.target, "needs", Needs())

    @property
    def uses_language(self) -> bool:
        return self.needs.model


class Settings(StudySection):
    """A world's own settings: the `environment` section of its studies.

    Subclass it with a typed field for each setting, such as `conformity: float = 1.0`. Studies then take
    `environment.conformity`, and can sweep it, change it mid-run or give it a prior. pydantic's `Field` adds limits.

    Attributes
    ----------
    outcomes
        The numbers that the world notes at each step, with their meanings. The first is the foremost.
    components
        The parts of the world for which a study's claim must give mechanisms and evidence.
    at_the_outset
        The settings that shape the society as it is built, and so cannot change mid-run.
    also_reads
        Keys of other sections that it reads, such as "simulator.step_length". Changing any other gives a warning, or
        in a bundled world an error.

    Examples
    --------
    >>> import workbench as wb
    >>> class ClubSettings(wb.extend.Settings):
    ...     outcomes = {"members": "share who are members"}
    ...     appeal: float = 0.1
    >>> ClubSettings(appeal=0.3).appeal
    0.3
    """

    components: ClassVar[tuple[str, ...]] = ("agents", "interaction")
    sections: ClassVar[Mapping[str, type[Section]]] = {}

    outcomes: ClassVar[Any] = {}
    also_reads: ClassVar[tuple[str, ...]] = ("model.mind", "model.language")

    world: str = DEFAULT_WORLD
    """The kind of world: a bundled one, or one that you registered."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        if isinstance(cls.outcomes, list | tuple | set):
            raise WorkbenchError('Give `outcomes` with their meanings, as in {"guilty": "share who vote guilty"}.')
        for name in {key.partition(".")[0] for key in cls.at_the_outset} - set(cls.model_fields):
            raise WorkbenchError(f"at_the_outset names {name!r}, which is not a setting. {cls.nearest(name)}")
        if any("time_power" in str(field.json_schema_extra) for field in cls.model_fields.values()):
            cls.also_reads = (*cls.also_reads, "simulator.step_length")

    def reads(self, key: str) -> bool:
        """Whether the setting with this dotted key does anything in this world."""
        key = key.replace("model.prompting", "model.language")
        return key.startswith(_ALWAYS_READ) or ".".join(key.split(".")[:2]) in self.also_reads

    def uses(self) -> list[tuple[str, str]]:
        return [("world", self.world)]

    def kept_from(self, study: "Study", changes: Mapping[str, Any]) -> dict[str, Any]:
        """Overrides that keep whatever the world must know of the study as it was before these changes."""
        return {}


class Unregistered(Settings):
    """Of a world whose code this process lacks, so that its saved results can still be read."""

    model_config = ConfigDict(extra="allow")


def _settings_of(world: str) -> type[Settings]:
    entry = registry.entries.get(("world", world))
    return entry.target.settings if entry else Unregistered


def _classes_of(world: str) -> dict[str, type[Section]]:
    """Of each section. A world that reads a setting which the default world adds has that world's section."""
    own, lent = _settings_of(world), _settings_of(DEFAULT_WORLD).sections
    classes: dict[str, type[Section]] = {"simulator": Simulator, "model": Model, "environment": own}
    classes |= {"scenario": Scenario, "evaluation": Evaluation}
    read = [key.partition(".")[::2] for key in own.also_reads if key.partition(".")[0] in lent]
    borrowed = {section: lent[section] for section, name in read if name not in classes[section].model_fields}
    return classes | borrowed | dict(own.sections)


@dataclass(frozen=True)
class _OfItsWorld:
    """A section's settings, with the class that the study's world has for them."""

    made: type[Section]
    given: Any


def _as_section(section: _OfItsWorld) -> Section:
    made, given = section.made, section.given
    if not isinstance(given, Section):
        return made.model_validate(given)
    if isinstance(given, Settings) or type(given) is made:
        return given
    return made.model_validate({name: value for name, value in given if name in made.model_fields})


class Study(Section):
    """A complete description of a simulation. Make one with `wb.study`.

    Examples
    --------
    >>> import workbench as wb
    >>> study = wb.study("commons").replace({"environment.motive": 0.5})
    >>> study.environment.motive, study.simulator.steps
    (0.5, 80)
    """

    simulator: Annotated[SerializeAsAny[Simulator], BeforeValidator(_as_section)] = Simulator()
    """How the study is run."""
    model: Annotated[SerializeAsAny[Model], BeforeValidator(_as_section)] = Model()
    """How agents decide."""
    environment: Annotated[SerializeAsAny[Settings], BeforeValidator(_as_section)] = Settings()
    """The world, and its own settings."""
    scenario: Annotated[SerializeAsAny[Scenario], BeforeValidator(_as_section)] = Field(default_factory=Scenario)
    """Who is there, and what happens to them."""
    evaluation: Evaluation = Evaluation()
    """How results are measured and calibrated."""

    @model_validator(mode="before")
    @classmethod
    def _in_its_world(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        world, classes = _world_in(given), _classes_of(_world_in(given))
        if classes["environment"] is not Unregistered:
            _redirect_misplaced_keys(given, world)
        del classes["evaluation"]
        return given | {name: _OfItsWorld(made, given.get(name, {})) for name, made in classes.items()}

    @model_validator(mode="after")
    def _check_claim(self) -> Self:
        if isinstance(self.environment, Unregistered):
            return self
        claim, components = self.evaluation.claim, self.environment.components
        for name in {*claim.mechanisms, *claim.evidence} - set(components):
            raise ValueError(
                f"evaluation.claim names {name!r}, which is not a component of this world. {suggest(name, components)}"
            )
        return self

    @classmethod
    def nearest(cls, key: str) -> str:
        homes = [name for name, fields in _sections().items() if key in fields]
        return f"Did you mean '{homes[0]}.{key}'?" if homes else suggest(key, cls.model_fields)

    @property
    def clock(self) -> Clock:
        """Turns times into steps, and with `chance(rate)` a rate into the chance for one step."""
        return Clock(self.simulator.start, self.simulator.step_length, self.simulator.time_unit)

    @property
    def standing(self) -> tuple[int, str]:
        """How much the study claims about the real world, as a level from 0 to 3, and what the next level needs."""
        return self.evaluation.claim.standing(self.environment.components)

    @property
    def intervention_caveat(self) -> str:
        """What to say beside an effect, if the study's claim is too weak to support one."""
        level = self.standing[0]
        if level >= 2:
            return ""
        unstated = "what real phenomenon it reproduces" if level == 0 else "what real mechanism each part stands for"
        key = "target" if level == 0 else "mechanisms"
        return (
            f'Read the effect as "what if", not as a prediction. This study does not say {unstated} '
            f"(evaluation.claim.{key}), and even a good fit to data would not show that people respond as its agents "
            "do."
        )

    @property
    def needs_model(self) -> bool:
        """Whether its agents or its probes call for a language model."""
        return (self.model.uses_language and self.environment.reads("model.language")) or bool(self.evaluation.probes)

    @property
    def drawn(self) -> dict[str, tuple[float, ...]]:
        """The settings that vary between replicates as a fit's posterior does, with their values."""
        return {
            key: values
            for key, values in self.evaluation.posterior.items()
            if values[:1] == (dotted.current(self, key),)
        }

    def at_draw(self, replicate: int) -> Self:
        """With the values that those settings have in this replicate."""
        values = {key: each[replicate // SEEDS % len(each)] for key, each in self.drawn.items()}
        return self.replace(values) if values and replicate >= SEEDS else self

    def subject_for(self, model: LanguageModel) -> str:
        """What a model is auditioned on: the topic, and the prompts that this model gets."""
        frames: list[Any] = reader_of(model).pick(chat=[self.model.frame, self.model.chat], plain=[self.model.frame])
        return "".join(part.model_dump_json() for part in (self.scenario.topic, *frames))

    def made_of(self) -> list[Any]:
        """All that decides its runs: the settings, the user's own code, and the model behind its name."""
        model, embedder = digest_if_here(self.model.language) if self.needs_model else [], ""
        with suppress(NotStored, WorkbenchError), stored_only():
            embedder = edition_of(self.evaluation.embedder)
        return [self.model_dump_json(), self.extensions(), model, embedder]

    def changed_by(self, changes: Mapping[str, Any]) -> Self:
        """The same society under other settings. `replace` gives one that has always had them."""
        return self.replace({**changes, **self.environment.kept_from(self, changes)})

    def replace(self, overrides: Mapping[str, Any]) -> Self:
        """A copy with dotted keys changed, as in `study.replace({"model.peer_gain": 2})`."""
        touched = {str(key).partition(".")[0] for key in overrides}
        settings: dict[str, Any] = {name: part.model_dump() if name in touched else part for name, part in self}
        if overrides.get("environment.world", self.environment.world) != self.environment.world:
            registry.lookup("world", str(overrides["environment.world"]))
            kept = _sections(str(overrides["environment.world"]))
            settings = {name: part.model_dump(include=set(kept[name])) for name, part in self}
            settings["environment"] = {}  # One world's settings mean nothing in another.
            settings["evaluation"] = self.evaluation.model_dump(exclude={"claim"})
        inside = [
            parts[2:] for key in overrides if (parts := str(key).split("."))[:2] == ["scenario", "groups"] and parts[3:]
        ]
        if inside and "scenario.groups" not in overrides:
            # Changing part of one group keeps the others.
            groups = resolved_groups(self.scenario)
            check_known("group", [dotted.with_whole_name(path, groups)[0] for path in inside], groups)
            settings["scenario"]["groups"] = settings["scenario"]["groups"] or {
                n: {"size": g.size} for n, g in groups.items()
            }
        return validated(type(self), dotted.apply(settings, overrides))

    def _repr_html_(self) -> str:
        size = f"{counted(self.scenario.agents, 'agent')}, {counted(self.simulator.steps, 'step')}"
        plans = [f"Intervention: {plan.in_words(self)}." for plan in self.scenario.interventions]
        more = {}
        for part, settings in self.model_dump(mode="json").items():
            used = {name: value for name, value in settings.items() if self.environment.reads(f"{part}.{name}")}
            rows = [(f"{part}.{name}", textwrap.shorten(str(value), 200)) for name, value in used.items()]
            more[f"{part.capitalize()} settings"] = pd.DataFrame(rows, columns=["Setting", "Value"])
        about = f"{size}, the {self.model.mind} mind and seed {self.simulator.seed}."
        parts = [
            tag("h4", f"A study in the {self.environment.world} world"),
            *(tag("p", each) for each in (about, *plans)),
        ]
        return str(joined(*parts, *(folded(name, table(rows)) for name, rows in more.items())))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_yaml())

    def to_yaml(self) -> str:
        """Every setting, as text that `workbench.study` reads back from a file."""
        settings = {"format_version": migrations.STUDY, **json.loads(self.model_dump_json())}
        return dump_yaml(settings)

    def extensions(self) -> dict[str, str]:
        """A hash of the code of each of the user's own things that it names. Raises if one is missing."""
        used = [("mind", self.model.mind), *self.environment.uses()]
        used += [use for intervention in self.scenario.interventions for use in intervention.uses()]
        own = [type(plan) for plan in self.scenario.interventions if registry.is_own(type(plan))]
        return registry.fingerprints(used) | {f"intervention:{made.kind}": fingerprint(made) for made in own}


def up_to_date(settings: Any) -> Any:
    """Settings that an earlier release may have written."""
    sections = _sections(_world_in(settings) if isinstance(settings, dict) else DEFAULT_WORLD)
    return migrations.study(settings, lambda section, name: name in sections[section])


def stored_study(settings: Any) -> Study:
    """From the settings that a result holds."""
    return validated(Study, up_to_date(settings))


def _sections(world: str = DEFAULT_WORLD) -> dict[str, Mapping[str, Any]]:
    return {name: made.model_fields for name, made in _classes_of(world).items()}


def _world_in(settings: dict[str, Any]) -> str:
    environment = settings.get("environment")
    world = environment.get("world") if isinstance(environment, dict) else getattr(environment, "world", None)
    return str(world or DEFAULT_WORLD)


def _redirect_misplaced_keys(given: dict[str, Any], world: str) -> None:
    sections = _sections(world)
    for section, settings in given.items():
        if section not in sections and section in sections["environment"]:
            raise ValueError(f"There is no setting {section!r}. Did you mean 'environment.{section}'?")
        is_open = isinstance(settings, dict) and section in sections
        for key in (key for key in (settings if is_open else ()) if key not in sections[section]):
            if section != "environment" and key in _sections()[section]:
                raise ValueError(
                    f"This {world} world makes no use of {section}.{key}, so it would change nothing. Leave it out; or "
                    "in a world of your own, list it in `also_reads`."
                )
            if homes := [name for name, fields in sections.items() if key in fields]:
                raise ValueError(f"There is no setting '{section}.{key}'. Did you mean '{homes[0]}.{key}'?")
