"""Who may enter a served dashboard, and from which addresses."""

import json
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import panel as pn

from workbench.errors import WorkbenchError


def authentication(password_file: str | None, provider: str | None, allowed: Sequence[str]) -> dict[str, Any]:
    """Options for `panel.serve`."""
    if password_file and provider:
        raise WorkbenchError("Choose one of --password-file and --oauth-provider.")
    if allowed and not provider:
        raise WorkbenchError("--allow names accounts of an --oauth-provider. Give one, or leave --allow out.")
    secret = {"cookie_secret": os.environ.get("PANEL_COOKIE_SECRET") or secrets.token_hex(32)}
    if provider:
        return _by_provider(provider, allowed) | secret
    return {} if password_file is None else _by_password(password_file) | secret


def _by_provider(provider: str, allowed: Sequence[str]) -> dict[str, Any]:
    from panel.auth import AUTH_PROVIDERS

    if not (os.environ.get("PANEL_OAUTH_KEY") and os.environ.get("PANEL_OAUTH_SECRET")):
        raise WorkbenchError("--oauth-provider needs the variables PANEL_OAUTH_KEY and PANEL_OAUTH_SECRET.")
    if provider not in AUTH_PROVIDERS:
        raise WorkbenchError(f"Panel has no provider {provider!r}. Choose from: {', '.join(AUTH_PROVIDERS)}.")
    if allowed:
        pn.config.authorize_callback = lambda about: is_listed(pn.state.user or "", allowed)
    else:
        print(f"Warning: anyone with an account at {provider} can enter. Name those who may with --allow.", flush=True)
    return {"oauth_provider": provider}


def is_listed(user: str, allowed: Sequence[str]) -> bool:
    """By name, or by the whole domain of an email address.

    Examples
    --------
    >>> is_listed("Ada@uni.example", ["@uni.example"]), is_listed("ada@not-uni.example", ["@uni.example", "ada"])
    (True, False)
    """
    names = {name.strip().lower() for name in allowed} - {""}
    _, at, domain = user.lower().rpartition("@")
    return user.lower() in names or bool(at and f"@{domain}" in names)


def _by_password(password_file: str) -> dict[str, Any]:
    try:
        passwords = json.loads(Path(password_file).read_text(encoding="utf-8-sig"))
        if not passwords or not all(isinstance(password, str) and password for password in passwords.values()):
            raise ValueError("a password is missing")
    except (OSError, ValueError, AttributeError) as error:
        raise WorkbenchError(
            f'Cannot read passwords from {password_file} ({error}). Write it as {{"name": "password"}}.'
        ) from None
    return {"basic_auth": passwords, "login_template": str(Path(__file__).with_name("login.html"))}


def host_of(origin: str) -> str:
    """The host and port of an address, however much of it was copied from a browser.

    Examples
    --------
    >>> host_of("https://lab.example/course/"), host_of("my-laptop.local:5006")
    ('lab.example:443', 'my-laptop.local:5006')
    """
    try:
        address = urlsplit(origin if "://" in origin else f"//{origin}")
        port = address.port or (443 if address.scheme == "https" else None)
        if not address.hostname or ":" in address.hostname:
            raise ValueError(origin)
    except ValueError:
        raise WorkbenchError(f"--origin {origin!r} is no address. Write it as my-laptop.local:5006.") from None
    return f"{address.hostname}:{port}" if port else address.hostname
