"""The base of all settings, and their errors in plain words."""

import inspect
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from workbench.errors import Setting, WorkbenchError, suggest

S = TypeVar("S", bound="Section")


class Section(BaseModel):
    """A frozen group of settings, such as one part of a world's own. A field's docstring is its help text.

    Examples
    --------
    >>> import workbench as wb
    >>> class Witness(wb.extend.Section):
    ...     name: str
    ...     reliability: float = 0.8
    >>> class TrialSettings(wb.extend.Settings):
    ...     witnesses: tuple[Witness, ...] = ()
    >>> TrialSettings(witnesses=[{"name": "a neighbour"}]).witnesses[0].reliability
    0.8
    """

    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """List the fields in the class's own help, so that they are written once."""
        for field in cls.model_fields.values():
            if field.description:  # A long one is wrapped in the source, and shown as one line.
                field.description = " ".join(field.description.split())
        about, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition("\n\nExamples\n")
        if about and cls.model_fields:
            fields = (f"{name}\n    {field.description or ''}" for name, field in cls.model_fields.items())
            cls.__doc__ = "\n".join([about, "", "Parameters", "----------", *fields]) + heading + examples

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, str) and cls.main_fields():
            raise ValueError(f"give its parts, as in {{{', '.join(f'{name}: ...' for name in cls.main_fields())}}}.")
        is_closed = isinstance(given, dict) and cls.model_config.get("extra") != "allow"
        for key in given if is_closed else ():
            if key not in cls.model_fields:
                raise ValueError(f"there is no setting {key!r}. {cls.nearest(str(key))}")
        return given

    @classmethod
    def main_fields(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.is_required()]

    @classmethod
    def nearest(cls, key: str) -> str:
        return suggest(key, cls.model_fields)


class StudySection(Section):
    """One of a study's five sections."""

    at_the_outset: ClassVar[frozenset[str]] = frozenset()
    """The settings that shape the society as it is built, and so cannot change mid-run."""
    for_the_host: ClassVar[frozenset[str]] = frozenset()
    """Those that a dashboard's visitor may not change, since they call for new answers or for much time."""


def rate(default: float) -> Any:
    """Declare a setting that is a rate for each unit of time, and so 0 or more.

    `study.clock.chance(rate)` turns it into a chance for one step, and `fit.transfer` converts it between units.

    Parameters
    ----------
    default
        Its value where a study gives none.

    Returns
    -------
    pydantic field
        To assign in a `Settings` class.

    Examples
    --------
    >>> import workbench as wb
    >>> class ClubSettings(wb.extend.Settings):
    ...     leaving: float = wb.extend.rate(0.5)
    >>> ClubSettings().leaving
    0.5
    """
    return Field(default, ge=0, json_schema_extra={"time_power": -1})


def duration(default: float) -> Any:
    """Declare a setting that is a length of time, and so above 0. `fit.transfer` converts it between units.

    Parameters
    ----------
    default
        Its value where a study gives none.

    Returns
    -------
    pydantic field
        To assign in a `Settings` class.

    Examples
    --------
    >>> import workbench as wb
    >>> class ClubSettings(wb.extend.Settings):
    ...     term: float = wb.extend.duration(0.5)
    >>> ClubSettings().term
    0.5
    """
    return Field(default, gt=0, json_schema_extra={"time_power": 1})


def validated(section: type[S], given: Any, *, where: str = "") -> S:
    try:
        return section.model_validate(given)
    except ValidationError as error:
        raise explain(error, where) from None


def explain(error: ValidationError, where: str = "") -> WorkbenchError:
    problems = {}
    for problem in error.errors():
        # Pydantic adds the name of each branch of a union to the location.
        parts = [str(part) for part in problem["loc"] if "[" not in str(part) and part not in ("float", "str")]
        key = ".".join(filter(None, [where, *parts]))
        if problem["type"] == "value_error":
            raised = problem["ctx"]["error"]
            problems[key] = getattr(raised, "message", str(raised))
        elif problem["type"] == "missing":
            problems[key] = "this setting is required."
        elif problem["type"] == "tuple_type":
            problems[key] = f"give a list, as in [first, second]; got {problem['input']!r:.80}."
        elif problem["type"] == "too_short" and any(other.startswith(f"{key}.") for other in problems):
            continue  # It is short only because its items were refused.
        else:
            problems.setdefault(key, f"{problem['msg']}; got {problem['input']!r:.80}.")
    return WorkbenchError(
        "\n".join(f"{Setting(key) if '.' in key else key}: {text}" if key else text for key, text in problems.items())
    )
