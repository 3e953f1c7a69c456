"""The user's templates, such as "a {age}-year-old"."""

import re

from workbench.errors import WorkbenchError

BLANK = re.compile(r"\{([^{}]+)\}")
# A width or precision of 100 or more, or one that another blank fills in.
_HUGE_FORMAT = re.compile(r"\{([^{}:]*):(?:(?:.?[<>=^])?[-+ z#]*(?:\d{3,}|\d*[,_]?\.\d{3,})[^{} ]*\}|[^{}]*\{)")


def check_template(template: str) -> None:
    """Refuse a blank whose format would pad it to any length, before it is filled in."""
    if found := _HUGE_FORMAT.search(template):
        raise WorkbenchError(
            f"The blank {found[0]!r:.60} asks for too wide a format. Write only a name, as in {{{found[1]:.40}}}."
        )
