"""SPSS and Stata files. Codes, labels and kinds of missing are kept apart."""

from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files.surveys.cells import clean, key
from workbench.files.surveys.table import Table, positions, table_from


def read(path: Path, kind: str, wanted: set[str], encoding: str | None) -> Table:
    import pyreadstat

    reader = getattr(pyreadstat, f"read_{kind}")
    try:
        names = reader(str(path), metadataonly=True, encoding=encoding)[1].column_names
        used = [names[place] for place in positions(names, wanted).values()]
        if not used:
            return Table(names, {})
        frame, about = reader(str(path), usecols=used, user_missing=True, encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise WorkbenchError(
            f"{path.name} cannot be read ({error}). Save it again from SPSS or Stata, or name its --encoding."
        ) from None
    table = table_from(names, {key(name): frame[name] for name in used}, range(1, len(frame) + 1))
    for name in used:
        labels = about.variable_value_labels.get(name, {})
        table.labels[key(name)] = {clean(code): clean(label) for code, label in labels.items()}
        codes = [*frame[name].dropna().unique(), *labels]
        missing = [code for code in codes if _is_missing(code, name, about, kind)]
        table.declared_missing[key(name)] = set(map(clean, missing))
    return table


def _is_missing(code: Any, name: str, about: Any, kind: str) -> bool:
    if kind == "dta":  # Stata's .a to .z arrive as letters among the numbers.
        return isinstance(code, str) and about.readstat_variable_types[name] != "string"
    ranges = about.missing_ranges.get(name, [])
    return any(
        isinstance(code, str) == isinstance(span["lo"], str) and span["lo"] <= code <= span["hi"] for span in ranges
    )
