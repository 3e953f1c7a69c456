"""Small turns of phrase, for messages and reports."""

from collections.abc import Sequence


def counted(number: int, thing: str) -> str:
    """A number with its noun.

    Examples
    --------
    >>> counted(1, "replicate"), counted(1200, "post")
    ('1 replicate', '1,200 posts')
    """
    return f"{number:,} {thing}" if number == 1 else f"{number:,} {thing}s"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(options: Sequence[str], last: str = "or") -> str:
    """Options as running text.

    Parameters
    ----------
    options
        The items.
    last
        The word before the last.

    Returns
    -------
    str
        The list in words.

    Examples
    --------
    >>> listed(["red", "green", "blue"]), listed(["red"])
    ('red, green or blue', 'red')
    """
    return f"{', '.join(options[:-1])} {last} {options[-1]}" if options[1:] else "".join(options)
