"""Tests and doctests get an empty store of answers and banks, but share the downloaded models."""

import os

import pytest
from hypothesis import settings

from workbench.files.places import cache_folder

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    for shared in ("models", "downloads"):
        try:
            (folder / shared).symlink_to(cache_folder(shared), target_is_directory=True)
        except OSError:  # Windows without the right to link: download afresh.
            break
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WORKBENCH_CACHE", os.environ.get("WORKBENCH_TEST_CACHE", str(folder)))
        yield folder
