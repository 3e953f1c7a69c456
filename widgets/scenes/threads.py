"""A world's threads, and what else could have happened in one."""

import pandas as pd
import panel as pn
import xarray as xr
from markupsafe import Markup

import workbench as wb
from widgets.parts import text
from widgets.parts.chart import side_by_side
from widgets.parts.console import Console
from widgets.parts.job import Job
from widgets.parts.source import call
from widgets.parts.study_forms import plan_code
from widgets.parts.visit import WORKED_AGENT_STEPS
from widgets.scenes.others import WorldScene
from workbench.engine.intervention import Intervention
from workbench.engine.run import study_of
from workbench.errors import WorkbenchError
from workbench.experiments.effect import Effect
from workbench.worlds.base import described

_SPEAKERS = {
    "the same person": "same",
    "another member": "another",
    "someone I describe": "described",
    "a moderator": "moderator",
}


class ThreadScene(WorldScene):
    def __init__(self, console: Console, first: xr.Dataset) -> None:
        super().__init__(console, first)
        widgets, self._per_thread = pn.widgets, described(study_of(first)).posts_per_thread or 1
        self.controls["thread"] = widgets.Select(label="Thread", options=[0], sizing_mode="stretch_width")
        self._post = widgets.Select(label="Write anew from", options=[0], width=150)
        self._speaker = widgets.Select(label="As", options=_SPEAKERS, width=170)
        self._description = widgets.TextInput(
            label="Who is", value="a rude troll who insults everyone", max_length=300, visible=False, width=240
        )
        self._thread, self._other = text.pane(), text.pane()
        self.what_if: Effect | None = None
        self._tried: list[Intervention] = []
        console.starters = [
            console.button("What if?", self._regenerate, color="primary", align="end"),
            console.button("Multiverse", self._multiverse, align="end"),
        ]
        console.stop_button.align = "end"
        console.watch(self.controls["thread"], self._open_thread)
        console.watch(self._speaker, lambda: self._description.param.update(visible=self._speaker.value == "described"))
        form = pn.Row(self._post, self._speaker, self._description, *console.starters, console.stop_button, console.bar)
        form.visible = wb.interventions.Regenerate.fits(study_of(first))
        if "action" in first:
            self.rows = [self.controls["thread"], form, side_by_side(self._thread, self._other), *self.rows]

    def open(self) -> list[str]:
        if self.reader.has_events:
            self._table = wb.measures.threads(self.reader.run)
            options = {
                f"{number}: {posts['text'].iloc[0][:110]} ({len(posts) - 1} replies)": number
                for number, posts in self._table.groupby("thread")
            }
            chosen = self.controls["thread"].value
            self.controls["thread"].param.update(options=options, value=chosen if chosen in options.values() else 0)
            self._open_thread()
        return super().open()

    def _posts_of(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[(table["thread"] == self.controls["thread"].value) & (table["replicate"] == self.reader.replicate)]

    def _open_thread(self) -> None:
        numbers = self._posts_of(self._table)["post"].tolist()
        options = {
            f"reply {number % self._per_thread}" if number % self._per_thread else "the opening post": number
            for number in numbers
        }
        self._post.param.update(options=options | {"a further reply": numbers[-1] + 1}, value=numbers[-1])
        self._other.object = str(
            text.quiet("Choose a post and a speaker, and press What if? Each press is a new take.")
        )
        self._show_thread()

    def _show_thread(self) -> None:
        posts = self._posts_of(self._table)
        shown = _threaded(posts[posts["step"] <= self.step]) or text.quiet("This thread has not begun yet.")
        self._thread.object = str(text.tag("h3", "As it went") + shown)

    def scrub(self) -> None:
        if self.reader.has_events:
            self._show_thread()
        super().scrub()

    def _regenerate(self) -> None:
        post, speaker = self._post.value, self._speaker.value
        description = self._description.value if speaker == "described" else None
        take = 1 + sum(getattr(plan, "post", None) == post for plan in self._tried)
        self._try(wb.interventions.Regenerate(post=post, speaker=speaker, description=description, take=take), post)

    def _multiverse(self) -> None:
        thread = self.controls["thread"].value
        if len(self._posts_of(self._table)) == 1:
            raise WorkbenchError("No one replied in this thread. Choose another, or ask for a further reply.")
        universe = 1 + sum(getattr(plan, "thread", None) == thread for plan in self._tried)
        self._try(wb.interventions.Multiverse(thread=thread, universe=universe), thread * self._per_thread + 1)

    def _try(self, plan: Intervention, first_new: int) -> None:
        run, replicates = self.reader.whole, self.reader.replicate + 1
        if self.console.visit:
            self.console.visit.check(wb.study(run), 2 * replicates, WORKED_AGENT_STEPS)

        def work(job: Job) -> tuple[Effect, pd.DataFrame]:
            effect = wb.counterfactual(run, plan, replicates=replicates)
            return effect, wb.measures.threads(effect.treated)

        def finish(job: Job) -> None:
            self.console.say("Stopped." if job.result is None else "")
            if job.result is not None:
                self._tried.append(plan)
                self.what_if, table = job.result
                posts = table[
                    (table["thread"] == first_new // self._per_thread) & (table["replicate"] == replicates - 1)
                ]
                self._other.object = str(text.tag("h3", "As it might have gone") + _threaded(posts, first_new))

        self.console.start(work, finish)

    def own_code(self) -> list[str]:
        lines = ["threads = wb.measures.threads(one)"] if self.reader.has_events else []
        if self.what_if is not None:
            replicates = self.what_if.treated.sizes["replicate"]
            lines.append(
                f"what_if = {call('wb.counterfactual', 'run', plan_code(self._tried[-1]), replicates=replicates)}"
            )
        return lines


def _threaded(posts: pd.DataFrame, first_new: float = float("inf")) -> Markup:
    return text.thread(
        (
            f"{post['name']}, {post['persona']} · incivility {post['incivility']:.2f}",
            post["text"],
            post["post"] >= first_new,
        )
        for post in posts.to_dict("records")
    )
