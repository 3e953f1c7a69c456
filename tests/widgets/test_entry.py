"""Logging in through an OAuth provider, which the test runs on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
import requests
from browsing import served

import workbench as wb
from widgets.entry import authentication, host_of


class Provider(BaseHTTPRequestHandler):
    """It vouches for whoever the browser says is there. Their name serves as the code, and then as the token."""

    def do_GET(self):
        address = urlsplit(self.path)
        if address.path == "/authorize":
            asked = dict(parse_qsl(address.query))
            self.send_response(302)
            back = urlencode({"code": self.headers["Account"], "state": asked["state"]})
            self.send_header("Location", f"{asked['redirect_uri']}?{back}")
            self.end_headers()
        else:
            self.reply({"email": self.headers["Authorization"].removeprefix("Bearer ")})

    def do_POST(self):
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self.reply({"access_token": sent["code"]})

    def reply(self, content):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())


@pytest.mark.slow
def test_only_listed_accounts_enter(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Provider) as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        variables = {
            f"PANEL_OAUTH_{part.upper()}_URL": f"http://127.0.0.1:{provider.server_port}/{part}"
            for part in ("authorize", "token", "user")
        }
        variables |= {"PANEL_OAUTH_KEY": "key", "PANEL_OAUTH_SECRET": "secret"}
        options = ["--oauth-provider=generic", "--allow=guest@other.example", "--allow=@uni.example"]
        with served(tmp_path, "commons", "simulator.steps=2", *options, **variables) as address:

            def enters(account):
                with requests.Session() as browser:
                    browser.trust_env = False
                    page = browser.get(address, headers={"Account": account}, timeout=120)
                assert ("is not authorized" in page.text) != ("docs_json" in page.text)
                return "docs_json" in page.text

            accounts = ["student@uni.example", "Guest@other.example", "else@other.example", "student@fake-uni.example"]
            assert list(map(enters, accounts)) == [True, True, False, False]
        provider.shutdown()


def test_options_that_would_not_guard_anything_are_refused():
    with pytest.raises(wb.WorkbenchError, match="--oauth-provider"):
        authentication(None, None, ["someone"])
    with pytest.raises(wb.WorkbenchError, match="is no address"):
        host_of("lab.example:port")
