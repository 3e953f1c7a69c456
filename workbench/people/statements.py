"""Have a model turn a survey question into the statements by which language minds measure a lean."""

from collections.abc import Sequence

from workbench.errors import WorkbenchError
from workbench.language.chatting import spoken
from workbench.language.model import LanguageModel
from workbench.language.protocol import Replying

_ASKING = (
    "Turn a survey answer into one short statement that makes sense without the question. Give only the statement.\n"
    "Question: How often do you take the bus? Answer: never. Statement: I never take the bus.\n"
    "Question: Should voting be compulsory? Answer: yes. Statement: Voting should be compulsory.\n"
    "Question: {question} Answer: {answer}. Statement:"
)


def drafted_pair(model: LanguageModel, question: str, answers: Sequence[str]) -> tuple[str, str]:
    """What someone who gives the first answer would say, and someone who gives the last."""
    ends = answers[0], answers[-1]
    if not all(any(letter.isalpha() for letter in answer) for answer in ends):
        raise WorkbenchError(
            f"The ends of the scale are {ends[0]!r} and {ends[1]!r}, from which no statements can be drafted. Give "
            "the answers in words, or write scenario.topic.pairs yourself."
        )
    requests = [Replying(_ASKING.format(question=question, answer=answer), 0, temperature=0) for answer in ends]
    low, high = (spoken(reply).rstrip(".") for reply in model.reply(requests))
    if not low or not high or low.casefold() == high.casefold():
        raise WorkbenchError(
            f"{model.name} could not word the two ends of {question!r}: it wrote {low!r} and {high!r}. Use a larger "
            "model, or write scenario.topic.pairs yourself."
        )
    return low, high
