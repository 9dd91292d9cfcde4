"""Posts events, signed as https://www.standardwebhooks.com says. No message quotes the URL."""

import base64
import hmac
import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from threading import Thread
from time import monotonic, time
from typing import Any, Final
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument
from toollatch.operators.events import document
from toollatch_sidecar.observe.logs import Warnings

RECEIVER: Final = "webhook"
SECRET_VARIABLE: Final = "TOOLLATCH_WEBHOOK_SECRET"
_AT_ONCE, _TURN_SECONDS, _TIMEOUT_SECONDS = 5, 5, 10
_VIEWS: Final = {"run": "conversation", "limit": "budgets"}  # by the first word of a type
_warnings = Warnings(logging.getLogger(__name__))


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        return None


def parse_url(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = re.fullmatch(r"https?://[!-~]+", text) and "@" not in parts.netloc
        if is_plain and parts.port != 0 and (parts.hostname or "").encode("idna"):
            return text
    raise InvalidArgument("write http:// or https:// and a host, in ASCII and with no login")


class Webhook:
    def __init__(self, url: str, secrets: Sequence[str], console: str | None) -> None:
        """It signs with each secret, so that a receiver can change over to a new one."""
        self._url, self._keys = url, [_key_of(secret) for secret in secrets or [""]]
        self._console, self._open = console, build_opener(_NoRedirects).open
        self.failures = 0

    def deliver(self, engine: Engine, toolset: str) -> None:
        """A few at once, so that slow posts hold up few others, until another toolset is due."""
        done: list[str] = []
        most, end = _AT_ONCE, monotonic() + _TURN_SECONDS
        while taken := engine.take_events(toolset, RECEIVER, done, most):
            done, events = [], [document(toolset, event) for event in taken]
            posts = [Thread(target=self._post, args=(one, done), daemon=True) for one in events]
            for post in posts:  # a pool's threads would hold up the end of the process
                post.start()
            for post in posts:
                post.join(_TIMEOUT_SECONDS)
            most = _AT_ONCE if monotonic() < end else 0  # which only erases those that are done

    def _post(self, event: dict[str, Any], done: list[str]) -> None:
        if self._console:
            view = _VIEWS.get(event["type"].partition(".")[0], "overview")
            place = {"toolset": event["data"]["toolset"]}
            place |= {"id": event["data"]["conversation"]} if view == "conversation" else {}
            event["url"] = f"{self._console.rstrip('/')}/#/{view}?{urlencode(place)}"
            event["text"] += f" {event['url']}"
        id, now, body = event["id"], str(int(time())), json.dumps(event).encode()
        digests = [hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256") for key in self._keys]
        headers = {
            "content-type": "application/json",
            "user-agent": "toollatch",
            "webhook-id": id,
            "webhook-timestamp": now,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
        }
        try:
            with self._open(Request(self._url, body, headers), timeout=_TIMEOUT_SECONDS):
                done.append(id)
        except (OSError, HTTPException) as error:  # the latter's text is the receiver's
            cause = error if isinstance(error, OSError) else "its answer is not HTTP"
            _warnings.add(f"The webhook failed, and is tried again: {cause}")
            self.failures += 1


def _key_of(secret: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)) >= 24:
            return key
    raise InvalidArgument(
        "a webhook needs a secret of 24 bytes or more, as base64, in --webhook-secret-file or "
        f"{SECRET_VARIABLE}: make one with `echo whsec_$(openssl rand -base64 32)`"
    )
