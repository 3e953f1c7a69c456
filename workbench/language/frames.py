"""The prompts through which a model meets a topic, in plain text and in chat."""

import string
from typing import Self

from pydantic import model_validator

from workbench.files.templates import check_template
from workbench.section import Section


class Frame(Section):
    """The plain-text prompts. Translate these to work in another language."""

    feed: str = "Posts I liked:\n{posts}\n\n"
    """Comes first when there are posts to read."""
    speaker: str = 'As {persona}, I wrote: "'
    """Comes before each statement that is scored."""
    member: str = "a {group} voter"
    """The persona of someone known only by their group."""
    author: str = "I am {persona}.\n"
    """Comes before `writer` when a live agent writes."""
    writer: str = 'Opinion: {claim}.\nA short tweet that argues for this opinion: "'
    """Asks for a post."""

    @model_validator(mode="after")
    def _check_blanks(self) -> Self:
        blanks = {
            "feed": "posts",
            "speaker": "persona",
            "member": "group",
            "author": "persona",
            "writer": "claim",
        }
        _require_blanks(self, blanks)
        return self

    def member_of(self, group: str) -> str:
        return "an adult" if group == "everyone" else self.member.format(group=group)

    def reading(self, posts: list[str]) -> str:
        return self.feed.format(posts="\n".join(f'"{post}"' for post in posts)) if posts else ""


class ChatFrame(Section):
    """The feed's chat prompts. The topic's statements fill `{view}`, so they serve any language as they are."""

    judge: str = (
        "One camp holds views such as these: {view}\nJudging by the post below, does its author probably belong to "
        'this camp? Answer yes or no.\nPost: "{post}"'
    )
    """Asked of a post, once for each side."""
    feed: str = (
        "One camp holds views such as these: {view}\nTaken together, do the posts below mostly come from this camp? "
        "Answer yes or no.\n{posts}"
    )
    """Asked of a whole feed, once for each side."""
    persona: str = (
        "View: {view}\nIs the following person likely to hold this view? Answer yes or no.\nPerson: {persona}"
    )
    """Asked of a persona, once for each side."""
    writer: str = (
        "Write a social media post of one short sentence, in your own words, as an ordinary person who holds this "
        "view. No hashtags. Give only the post.\nView: {claim}"
    )
    """Asks for a post."""

    @model_validator(mode="after")
    def _check_blanks(self) -> Self:
        blanks = {"judge": "view post", "feed": "view posts", "persona": "view persona", "writer": "claim"}
        _require_blanks(self, blanks)
        return self


def _require_blanks(frame: Section, blanks: dict[str, str]) -> None:
    for name, wanted in blanks.items():
        if blanks_in(getattr(frame, name)) != set(wanted.split()):
            listed = ", ".join(f"{{{blank}}}" for blank in wanted.split())
            raise ValueError(f"{name} must hold {listed} and no other braces.")


def blanks_in(template: str) -> set[str]:
    check_template(template)
    return {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}
