"""The parts that every view and page is made of: a finding, how far to trust it, and people's posts."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from workbench.files.markup import bullets, folded, joined, tag
from workbench.plots.drawing import TYPEFACES
from workbench.plots.style import THEMES
from workbench.plots.web import themed

LOOK = f".wb {{ font-family: {', '.join(TYPEFACES)}, sans-serif; }}\n"
LOOK += Path(__file__).with_name("look.css").read_text(encoding="utf-8")


class Post(NamedTuple):
    name: str
    about: str
    text: str
    colour: str = ""
    is_new: bool = False


def finding(sentence: str) -> Markup:
    return tag("h3", sentence, "finding")


def trust(line: str, details: Iterable[str]) -> Markup:
    return folded(joined(tag("b", "How far to trust it. "), line), bullets(details), "trust")


def cautions(notes: Iterable[str]) -> Markup:
    return joined(*(tag("p", note, "caution") for note in dict.fromkeys(notes) if note))


def feed(posts: Iterable[Post]) -> Markup:
    return joined(*map(_post, posts))


def thread(posts: pd.DataFrame, first_new: float = float("inf"), *, personas: bool = True) -> Markup:
    """From rows of `wb.measures.threads`. Each post stands under the one that it answers."""
    nested = Markup("")
    for row in reversed(posts.to_dict("records")):
        about = f"{row['persona']} · " if personas else ""
        post = Post(
            row["name"], f"{about}incivility {row['incivility']:.2f}", row["text"], "", row["post"] >= first_new
        )
        nested = joined(_post(post), nested and tag("div", nested, "replies"))
    return nested


def file_name(title: Any) -> str:
    """Without an ending."""
    return re.sub(r"[\W_]+", "-", str(title).lower())[:60].strip("-") or "untitled"


def _post(post: Post) -> Markup:
    colour = post.colour or THEMES[zlib.crc32(post.name.encode(errors="replace")) % 4]
    return Markup(
        '<div class="{}"><span class="avatar" aria-hidden="true" style="--colour:{}" data-letter="{}"></span><div>'
        '<div><b>{}</b> <span class="quiet">{}</span></div><div>{}</div></div></div>'
    ).format("post new" if post.is_new else "post", themed(colour), post.name[:1], post.name, post.about, post.text)
