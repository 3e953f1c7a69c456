"""The parts that every view and page is made of: the look, figures, and people's posts."""

import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from markupsafe import Markup

from workbench import plots
from workbench.engine.report import Figure, Thread
from workbench.files.markup import joined, tag
from workbench.plots.drawing import TYPEFACES, Drawing
from workbench.plots.layers import plain_figure
from workbench.plots.style import THEMES
from workbench.plots.web import themed

LOOK = f".wb {{ font-family: {', '.join(TYPEFACES)}, sans-serif; }}\n"
LOOK += Path(__file__).with_name("look.css").read_text(encoding="utf-8")


class ShownPost(NamedTuple):
    name: str
    about: str
    text: str
    colour: str = ""
    is_new: bool = False


def feed(posts: Iterable[ShownPost]) -> Markup:
    return joined(*map(_post, posts))


def thread(posts: pd.DataFrame, first_new: float = float("inf"), *, personas: bool = True) -> Markup:
    """From rows of `wb.measures.threads`. Each post stands under the one that it answers."""
    nested = Markup("")
    for row in reversed(posts.to_dict("records")):
        about = f"{row['persona']} · " if personas else ""
        post = ShownPost(
            row["name"], f"{about}incivility {row['incivility']:.2f}", row["text"], "", row["post"] >= first_new
        )
        nested = joined(_post(post), nested and tag("div", nested, "replies"))
    return nested


def threads_in_columns(threads: Sequence[Thread], *, personas: bool = True) -> Markup:
    columns = [
        tag("div", tag("h4", each.title) + tag("div", thread(each.posts, each.first_new, personas=personas), "thread"))
        for each in threads
    ]
    return tag("div", joined(*columns), "pair") if columns else Markup("")


def plot_of(figure: Figure) -> Callable[..., Any]:
    return figure.plot if callable(figure.plot) else getattr(plots, figure.plot)


def drawn(figure: Figure) -> Drawing:
    return Drawing.of(plain_figure(plot_of(figure), *figure.arguments, **figure.options))


def file_name(title: Any) -> str:
    """Without an ending."""
    return re.sub(r"[\W_]+", "-", str(title).lower())[:60].strip("-") or "untitled"


def _post(post: ShownPost) -> Markup:
    colour = post.colour or THEMES[zlib.crc32(post.name.encode(errors="replace")) % 4]
    return Markup(
        '<div class="{}"><span class="avatar" aria-hidden="true" style="--colour:{}" data-letter="{}"></span><div>'
        '<div><b>{}</b> <span class="quiet">{}</span></div><div>{}</div></div></div>'
    ).format("post new" if post.is_new else "post", themed(colour), post.name[:1], post.name, post.about, post.text)
