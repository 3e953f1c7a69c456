"""A chat model as a judge of which side posts and people are on.

Each side's view gets the same yes-no question. So a habit of saying yes cancels, and what is on neither side, which
gets no twice, has a true zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from workbench.language.chatting import yes_odds
from workbench.language.frames import ChatFrame
from workbench.language.model import LanguageModel

# A chat model is too sure of itself for its own chances to tell a mild post from a strong one.
_SOFTENING = 2.0


@dataclass(frozen=True)
class Judge:
    model: LanguageModel
    frame: ChatFrame
    pairs: Sequence[tuple[str, str]]
    """Statements (low, high). Together, each side's make its view."""
    claims: Sequence[tuple[str, str]] = ()
    """More of the same, by which posts on any part of a broad topic can be placed."""

    def posts(self, texts: Sequence[str]) -> np.ndarray:
        """From -1, clearly on the low side, to 1."""
        return _side(self._odds(self.frame.judge, "post", texts, self.claims))

    def feeds(self, feeds: Sequence[Sequence[str]]) -> np.ndarray:
        """The same for several posts, read together."""
        lists = ["\n".join(f'Post: "{post}"' for post in feed) for feed in feeds]
        return _side(self._odds(self.frame.feed, "posts", lists, self.claims))

    def personas(self, descriptions: Sequence[str]) -> np.ndarray:
        """In nats: how much likelier each is to hold the high view than the low."""
        return np.diff(self._odds(self.frame.persona, "persona", descriptions))[:, 0] / 2

    def _odds(
        self, template: str, blank: str, texts: Sequence[str], more: Sequence[tuple[str, str]] = ()
    ) -> np.ndarray:
        views = [" ".join(f"{each.rstrip('. ')}." for each in side) for side in zip(*self.pairs, *more, strict=True)]
        messages = [template.format(view=view, **{blank: text}) for text in texts for view in views]
        return yes_odds(self.model, messages).reshape(-1, 2)


def _side(odds: np.ndarray) -> np.ndarray:
    return np.diff(expit(odds / _SOFTENING))[:, 0]
