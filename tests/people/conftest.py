import pandas as pd
import pytest

import workbench as wb
from workbench.people import accuracy, reading

SIZES = {
    "party": accuracy.Size(slope=0.5, margin=0.1, error=0.08, blind_error=0.11, cases=200),
    "other": accuracy.Size(slope=0.25, margin=0.05),
    "unordered": accuracy.Size(slope=0.1, margin=0.1),
    "level": accuracy.Size(slope=1, margin=0.3),
    "effect": accuracy.Size(slope=0.05, margin=0.12, error=0.08, blind_error=0.1, cases=30),
    "subgroup": accuracy.Size(slope=0.01, margin=0.05),
    "stance": accuracy.Size(slope=1, error=0.4, blind_error=0.67, cases=300),
}


def reads(message, label):
    """Republicans give the high answer by 2 nats, and each 10 years add 0.1. "Good news" is a reason for it."""
    if label != "yes" or '"a lot"' not in message:
        return 0.0
    if "give a reason" in message:
        return ("Good news" in message) * (2 + 2 * ("Republican" in message))
    age = [int(word[:2]) for word in message.split() if word.endswith("-year-old")]
    return 2.0 * ("Republican" in message) + sum(age) / 100


@pytest.fixture
def unmeasured(scripted):
    return scripted(reads, chats=True)


@pytest.fixture
def measured(unmeasured):
    accuracy.keep(reading.chat_model(unmeasured.name), SIZES, quick=False)
    return unmeasured


@pytest.fixture
def trust():
    return wb.Question("How much do you trust the police?", ["not at all", "a little", "a lot"])


@pytest.fixture
def parties():
    return wb.respondents(pd.DataFrame({"party": ["Democrat", "Republican"]}), "a {party}", group="party")
