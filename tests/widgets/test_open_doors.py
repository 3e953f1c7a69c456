"""A dashboard lets in no one who was not named. None of these tests listens anywhere."""

import pytest
from bokeh.server.util import check_allowlist, create_hosts_allowlist

import workbench as wb
from widgets import server
from widgets.entry import host_of

USUAL = {"source": None, "overrides": {}, "port": 5006, "address": "127.0.0.1", "origins": [], "allowed": []}
USUAL |= {"password_file": None, "oauth_provider": None}
OPEN = [
    {"address": "0.0.0.0", "origins": ["laptop.example:5006"]},
    {"oauth_provider": "github"},
    {"oauth_provider": "github", "allowed": [" "]},
    {"origins": ["https://lab.example"]},
]


class Started(Exception):
    pass


@pytest.fixture(autouse=True)
def never_listening(monkeypatch):
    def serve(*arguments, **options):
        raise Started

    monkeypatch.setattr(server.pn, "serve", serve)
    monkeypatch.setattr(server.gc, "freeze", lambda: None)
    monkeypatch.setenv("PANEL_OAUTH_KEY", "key")
    monkeypatch.setenv("PANEL_OAUTH_SECRET", "secret")


@pytest.mark.parametrize("options", OPEN)
def test_it_refuses_to_start_open_unless_told_that_anyone_may_enter(options):
    with pytest.raises(wb.WorkbenchError, match="--public"):
        server.serve(**USUAL | options)
    with pytest.raises(Started):
        server.serve(**USUAL | options, public=True)


def test_this_machine_alone_needs_no_login():
    with pytest.raises(Started):
        server.serve(**USUAL | {"origins": ["localhost:8000"]})


@pytest.mark.parametrize("origin", ["https://lab.example", "https://lab.example:443/course/"])
def test_bokeh_accepts_a_browser_that_comes_through_a_tls_proxy(origin):
    assert check_allowlist("lab.example", create_hosts_allowlist([host_of(origin)], 5006))
