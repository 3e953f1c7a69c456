"""The usual feed is rehearsed once for each society, and kept."""

import numpy as np
import pytest

import workbench as wb
from workbench.worlds.feed import baseline_feed
from workbench.worlds.feed.world import FeedWorld


def test_a_kept_rehearsal_serves_its_own_society_alone_and_a_damaged_one_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    rehearsed, calls = baseline_feed._rehearsed, []
    monkeypatch.setattr(baseline_feed, "_rehearsed", lambda world: calls.append(1) or rehearsed(world))

    def in_a_new_process(homophily):
        baseline_feed._stored.cache_clear()
        study = wb.study("public-square", {"model.mind": "coded", "environment.homophily": homophily})
        return baseline_feed.usual_feeds(study, FeedWorld)

    first = in_a_new_process(0.2)
    np.testing.assert_array_equal(in_a_new_process(0.2), first)
    assert len(calls) == 1
    [file] = tmp_path.glob("banks/*/*.nc")
    assert in_a_new_process(0.9) != pytest.approx(first, abs=0.01)
    file.write_bytes(file.read_bytes()[:500])
    np.testing.assert_array_equal(in_a_new_process(0.2), first)
