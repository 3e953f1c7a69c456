"""Do personas and one-sided feeds move each model the right way, and how faithful is the distilled mind?"""

import numpy as np
import pandas as pd

import workbench as wb
from workbench.worlds.feed.world import FeedWorld

# Written apart from the topic's claims and pairs, and from the model's own pool.
LEFT = ["Unions built this country and workers deserve a raise.", "Climate change demands bold public investment."]
RIGHT = ["Small business is drowning in regulation.", "Faith, family and a strong military keep us free."]


def figures(model: str) -> dict[str, float]:
    world = FeedWorld(wb.study("echo-chamber", {"model.language": model}), 0)
    instrument, party = world.readings.instrument, world.population.persona_group
    democrats, republicans = instrument.persona_nats[party == 0], instrument.persona_nats[party == 2]
    readers = np.arange(0, len(party), 4)
    left, right = (
        instrument.raw([(instrument.descriptions[reader], feed) for reader in readers])
        - instrument.persona_nats[readers]
        for feed in (LEFT, RIGHT)
    )
    pulls = [instrument.feed_leans(readers, [feed] * len(readers), len(feed)).mean() for feed in (LEFT, RIGHT)]
    pool, size, random = instrument.pool, world.readings.reading_size, np.random.default_rng(0)
    sides = [np.array(pool.texts)[pool.sides == side] for side in (-1, 1)]
    feeds = [[random.choice(posts, size, replace=False).tolist() for _ in readers] for posts in sides]
    own = [instrument.feed_leans(readers, side, size).mean() for side in feeds]
    return {
        "Republican less Democrat, nats": (republicans - democrats).mean(),
        "matched personas in the right order, of 16": (republicans > democrats).sum(),
        "shift after a left feed, nats": left.mean(),
        "shift after a right feed, nats": right.mean(),
        "lean of the left feed, standard units": pulls[0],
        "lean of the right feed, standard units": pulls[1],
        "lean of a left feed from the pool": own[0],
        "lean of a right feed from the pool": own[1],
        "readers in the right order, of 12": (right > left).sum(),
        "drafts that pulled their own way": instrument.pool.kept_share,
        **instrument.fidelity(world.readings.reading_size),
    }


if __name__ == "__main__":
    print(pd.DataFrame({model: figures(model) for model in ("smollm2-135m", "smollm2-360m")}).round(2))
