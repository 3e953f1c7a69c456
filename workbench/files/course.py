"""The course labs and their solutions."""

import re
import shutil
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files.atomic import replacing
from workbench.files.places import bundled


def labs() -> list[Path]:
    return sorted(bundled("notebooks").glob("*.ipynb"))


def solutions_of(lab: Path) -> Path:
    return lab.parent / "solutions" / f"{lab.stem}.md"


def copy_course(folder: Path, *, solutions: bool = False) -> None:
    """Copy the files that are missing. One that is there holds the user's work, and stays."""
    for source in [*labs(), *(map(solutions_of, labs()) if solutions else ())]:
        target = folder / source.relative_to(bundled("notebooks"))
        if not target.exists():
            with replacing(target) as temporary:
                shutil.copyfile(source, temporary)


def read_notebook(path: Path) -> Any:
    import nbformat

    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise WorkbenchError(f"Cannot read {path} as a notebook ({error}). Check the path, or save it again.") from None


def lab_with_solutions(lab: Path) -> Any:
    """The lab as a student gets it, followed by the code of its solutions."""
    from nbformat.v4 import new_code_cell

    notebook = read_notebook(lab)
    blocks = re.findall(r"```python\n(.*?)```", solutions_of(lab).read_text(encoding="utf-8"), re.DOTALL)
    notebook.cells += [new_code_cell(block, metadata={"tags": ["solution"]}) for block in blocks]
    return notebook
