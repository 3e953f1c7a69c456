import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from workbench.engine.noise import Noise, gumbels_given

AGENTS = np.arange(20_000)
SHARES = np.array([0.1, 0.6, 0.3])


@given(st.integers(0, 2**70), st.lists(st.integers(0, 499), min_size=1, max_size=20))
def test_a_draw_does_not_depend_on_who_else_draws(seed, agents):
    noise = Noise(seed, 2, 3)
    assert (noise.uniform("p", np.array(agents), 2) == noise.uniform("p", np.arange(500), 5)[agents, :2]).all()


def test_draws_are_uniform_and_unrelated_across_every_part_of_the_key():
    streams = [noise.uniform("a", AGENTS) for noise in (Noise(1), Noise(2), Noise(1, 1), Noise(1, 0, 1))]
    streams += [
        Noise(1).uniform("b", AGENTS),
        Noise(1).uniform("a", AGENTS + 1),
        Noise(1).uniform("a", AGENTS, 2)[:, 1],
    ]
    assert min(stats.kstest(stream, "uniform").pvalue for stream in streams) > 0.001
    assert np.abs(np.corrcoef(streams) - np.eye(len(streams))).max() < 0.03


def test_gumbel_max_follows_the_shares():
    counts = np.bincount((np.log(SHARES) + Noise(1).gumbel("c", AGENTS, 3)).argmax(axis=1))
    assert stats.chisquare(counts, SHARES * len(AGENTS)).pvalue > 0.001
    uniform_instead = np.bincount((np.log(SHARES) + Noise(1).uniform("c", AGENTS, 3)).argmax(axis=1), minlength=3)
    assert stats.chisquare(uniform_instead, SHARES * len(AGENTS)).pvalue < 0.001


def test_conditional_gumbels_pick_the_given_choice_and_are_still_gumbel():
    choice = np.random.default_rng(0).choice(3, len(AGENTS), p=SHARES)
    gumbels = gumbels_given(choice, np.log(SHARES)[None], Noise(1).gumbel("g", AGENTS, 3))
    assert ((np.log(SHARES) + gumbels).argmax(axis=1) == choice).all()
    assert min(stats.kstest(column, "gumbel_r").pvalue for column in gumbels.T) > 0.001
