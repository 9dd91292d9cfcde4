"""Posts events, signed as https://www.standardwebhooks.com says. No message quotes the URL."""

import base64
import hmac
import json
import logging
import re
import time
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Final
from urllib.parse import urlencode, urlsplit

from toollatch.engine import event_queue
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument
from toollatch.operators.events import document
from toollatch_sidecar.observe.logs import Warnings

RECEIVER: Final = "webhook"
SECRET_VARIABLE: Final = "TOOLLATCH_WEBHOOK_SECRET"
_VIEWS: Final = {"run": "conversation", "limit": "budgets"}  # by the first word of a type
_warnings = Warnings(logging.getLogger(__name__))


class _NoRedirects(urllib.request.HTTPRedirectHandler):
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
        self._console, self._open = console, urllib.request.build_opener(_NoRedirects).open
        self.failures = 0

    def deliver(self, engine: Engine, toolset: str) -> None:
        """An event that is not accepted, or not sent in time, comes again when its claim ends."""
        done: list[str] = []
        while events := engine.take_events(toolset, RECEIVER, done):
            deadline, done = time.monotonic() + event_queue.CLAIM_SECONDS / 2, []
            for event in events:
                if time.monotonic() < deadline and self._post(document(toolset, event)):
                    done.append(event.id)

    def _post(self, event: dict[str, Any]) -> bool:
        if self._console:
            view = _VIEWS.get(event["type"].partition(".")[0], "overview")
            place = {"toolset": event["data"]["toolset"]}
            place |= {"id": event["data"]["conversation"]} if view == "conversation" else {}
            event["url"] = f"{self._console.rstrip('/')}/#/{view}?{urlencode(place)}"
            event["text"] += f" {event['url']}"
        id, now, body = event["id"], str(int(time.time())), json.dumps(event).encode()
        digests = [hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256") for key in self._keys]
        headers = {
            "content-type": "application/json",
            "user-agent": "toollatch",
            "webhook-id": id,
            "webhook-timestamp": now,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
        }
        try:
            with self._open(urllib.request.Request(self._url, body, headers), timeout=10):
                return True
        except (OSError, HTTPException) as error:  # the latter's text is the receiver's
            cause = error if isinstance(error, OSError) else "its answer is not HTTP"
            _warnings.add(f"The webhook failed, and is tried again: {cause}")
            self.failures += 1
            return False


def _key_of(secret: str) -> bytes:
    with suppress(ValueError):
        if len(key := base64.b64decode(secret.removeprefix("whsec_"), validate=True)) >= 24:
            return key
    raise InvalidArgument(
        f"a webhook needs a secret, in --webhook-secret-file or {SECRET_VARIABLE}: "
        "make one with `echo whsec_$(openssl rand -base64 32)`"
    )
