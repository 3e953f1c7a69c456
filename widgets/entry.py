"""Who may enter a served dashboard, and from which addresses."""

import ipaddress
import json
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import panel as pn

from workbench.errors import WorkbenchError


def authentication(
    password_file: str | None,
    provider: str | None,
    allowed: Sequence[str],
    *,
    hosts: Sequence[str] = (),
    public: bool = False,
) -> dict[str, Any]:
    """Options for `panel.serve`. `hosts` are the addresses at which it listens, and those that visitors type."""
    allowed = [name for name in allowed if name.strip()]
    if public and (password_file or allowed):
        raise WorkbenchError("--public lets anyone in, and --password-file and --allow only some. Choose one.")
    if provider and not (allowed or public):
        raise WorkbenchError(
            f"Anyone with an account at {provider} could enter. Name those who may with --allow, or pass --public."
        )
    if (reached := [host for host in hosts if not is_loopback(host)]) and not (password_file or provider or public):
        raise WorkbenchError(
            f"Anyone who can reach {reached[0]} could enter. Name those who may with --password-file, or with "
            "--oauth-provider and --allow. To let anyone in, pass --public."
        )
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
    return {"oauth_provider": provider}


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach it. It may have a port.

    Examples
    --------
    >>> is_loopback("localhost:8000"), is_loopback("::1"), is_loopback("127.0.0.1.example")
    (True, True, False)
    """
    name = host.partition(":")[0] if host.count(":") == 1 else host
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"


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
    """The host of an address as a browser names it to the server, however much of the address was copied.

    Examples
    --------
    >>> host_of("https://lab.example/course/"), host_of("my-laptop.local:5006")
    ('lab.example', 'my-laptop.local:5006')
    """
    try:
        address = urlsplit(origin if "://" in origin else f"//{origin}")
        port = None if address.port == 443 and address.scheme != "http" else address.port
        if not address.hostname or ":" in address.hostname:
            raise ValueError(origin)
    except ValueError:
        raise WorkbenchError(f"--origin {origin!r} is no address. Write it as my-laptop.local:5006.") from None
    return f"{address.hostname}:{port}" if port else address.hostname
