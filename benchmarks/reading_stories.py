"""How well texts are read for stories and narratives.

Takes the folder of records, and any of `stance`, `rumours`, `suits` and `hostility`.
The prompts and the threshold were chosen on posts about abortion, and on other rumours than these.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import workbench as wb
from workbench.people import claims
from workbench.people.reading import chat_model

HELD_OUT = {
    "Feminist Movement": "The feminist movement is a force for good",
    "Hillary Clinton": "Hillary Clinton should be president",
}
# Model-written and model-labelled: two posts that rebut each rumour, two that do neither, and two that support it.
RUMOURS = {
    "The election was stolen.": [
        "Three recounts all gave the same winner.",
        "Stop saying it was stolen, you just lost.",
        "Polling stations open at seven for the election.",
        "I wore my election sticker all day.",
        "They rigged the count and everyone knows it.",
        "Thousands of fake votes handed them the win!",
    ],
    "Phone masts cause cancer.": [
        "Decades of studies show no link between masts and tumours.",
        "The mast scare is junk science.",
        "The new phone mast gives me five bars.",
        "My aunt ran a race for cancer research.",
        "Three people on our street got sick after that tower went up. Wake up.",
        "Those masts are frying us with radiation.",
    ],
    "The bank is about to collapse.": [
        "Regulators say the bank has plenty of capital.",
        "Ignore the panic, your savings are safe.",
        "The bank has moved to the high street.",
        "I applied for a job at the bank.",
        "Get your money out before it goes under!",
        "A friend who works there says they are broke.",
    ],
}


def stance(records: Path) -> None:
    """Each post is its own time. The series are 200 random mixes of 60 posts, with differing shares of each stance."""
    posts = pd.read_csv(records / "people" / "stance_semeval2016.csv.gz").query("target in @HELD_OUT")
    posts = posts.groupby(["target", "stance"]).sample(50, random_state=0).reset_index(drop=True)
    found, random = wb.narratives(posts.assign(time=posts.index), follow=HELD_OUT), np.random.default_rng(0)
    for target in HELD_OUT:
        read = found.sel(narrative=target)
        own, about = (posts["target"] == target).to_numpy(), read["prevalence"].values > 0
        side = (read["support"] - read["rebuttal"]).values
        truth = posts["stance"].map({"against": -1, "none": 0, "favor": 1}).to_numpy() * own
        both = (side != 0) & (truth != 0)
        print(f"{target}: found {about[truth != 0].mean():.0%} of sided posts, and {about[~own].mean():.0%} of others")
        print(f"  gave a side to {both.sum()} of 100, the right one to {(side == truth)[both].mean():.0%}")
        weights = random.dirichlet(np.ones(3), 200)[:, truth + 1] / np.bincount(truth + 1)[truth + 1]
        mixes = np.array([random.choice(len(posts), 60, p=row) for row in weights])
        real, tracked = truth[mixes].mean(axis=1), side[mixes].mean(axis=1)
        print(f"  net support: r = {np.corrcoef(real, tracked)[0, 1]:.2f}, slope {np.polyfit(real, tracked, 1)[0]:.2f}")
        print(f"  counting the topic alone: r = {np.corrcoef(real, about[mixes].mean(axis=1))[0, 1]:.2f}")


def rumours(records: Path) -> None:
    read = np.array([claims.verdicts(chat_model("smollm3-3b"), *each).argmax(axis=1) for each in RUMOURS.items()])
    print(read, f"{(read == np.repeat(range(3), 2)).sum()} of {read.size} right")


def suits(records: Path) -> None:
    posts = pd.read_csv(records / "people" / "posts_congress.csv.gz")
    posts = posts[posts["party"].str[0].isin(["D", "R"])].groupby("party").sample(40, random_state=0)
    read = claims.suits(chat_model("smollm3-3b"), list(posts["text"]), "a Democrat voter", "a Republican voter")
    print(f"Party of {len(posts)} legislators' posts: AUC {roc_auc_score(posts['party'].str[0] == 'R', read):.2f}")


def hostility(records: Path) -> None:
    posts = pd.read_csv(records / "toxicity.csv")
    posts = posts[posts["text"].str.len() < 250].groupby("toxic").sample(40, random_state=0)
    read = claims.hostility(chat_model("smollm3-3b"), list(posts["text"]))
    print(f"Toxicity of {len(posts)} comments: AUC {roc_auc_score(posts['toxic'], read):.2f}")


if __name__ == "__main__":
    for part in sys.argv[2:]:
        globals()[part](Path(sys.argv[1]))
