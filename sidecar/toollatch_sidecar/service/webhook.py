"""Posts events, signed as https://www.standardwebhooks.com says. No message quotes the URL."""

import base64
import hmac
import logging
import re
import time
import urllib.request
from collections.abc import Sequence
from contextlib import suppress
from http.client import HTTPException
from typing import Final
from urllib.parse import urlsplit

from toollatch.engine import event_queue
from toollatch.engine.engine import Engine
from toollatch.errors import InvalidArgument
from toollatch_sidecar.observe.events import event_json
from toollatch_sidecar.observe.logs import Warnings

RECEIVER: Final = "webhook"
SECRET_VARIABLE: Final = "TOOLLATCH_WEBHOOK_SECRET"
_TIMEOUT: Final = 10.0  # seconds
_LEAST_KEY_BYTES: Final = 24


def parse_url(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text)
        is_plain = re.fullmatch(r"https?://[!-~]+", text) and "@" not in parts.netloc
        if is_plain and parts.port != 0 and (parts.hostname or "").encode("idna"):
            return text
    raise InvalidArgument("write http:// or https:// and a host, in ASCII and with no login")


class Webhook:
    def __init__(self, url: str, secrets: Sequence[str]) -> None:
        """It signs with each secret, so that a receiver can change over to a new one."""
        self._url, self._keys = url, [_key_of(secret) for secret in secrets or [""]]
        self._warnings = Warnings(logging.getLogger(__name__))
        self._opener = urllib.request.OpenerDirector()  # with no handler for redirects
        self._opener.add_handler(urllib.request.ProxyHandler())
        self._opener.add_handler(urllib.request.HTTPHandler())
        self._opener.add_handler(urllib.request.HTTPSHandler())
        self._opener.add_handler(urllib.request.UnknownHandler())
        self.failures = 0

    def deliver(self, engine: Engine, console: str | None, toolset: str) -> None:
        """An event that is not accepted, or not sent in time, comes again when its claim ends."""
        engine.set_receiver(toolset, RECEIVER)
        deadline = time.monotonic() + event_queue.CLAIM_SECONDS / 2
        while time.monotonic() < deadline and (
            events := engine.events.take(toolset, RECEIVER, engine.time())
        ):
            for event in events:
                if time.monotonic() > deadline:
                    break
                if problem := self._post(event["id"], event_json(toolset, event, console)):
                    self.failures += 1
                    self._warnings.add(f"The webhook failed, and is tried again: {problem}")
                else:
                    engine.events.remove(toolset, RECEIVER, [event["id"]], engine.time())

    def _post(self, id: str, body: str) -> str:
        """Gives what went wrong, if anything did."""
        now = str(int(time.time()))
        digests = [hmac.digest(key, f"{id}.{now}.{body}".encode(), "sha256") for key in self._keys]
        headers = {
            "content-type": "application/json",
            "user-agent": "toollatch",
            "webhook-id": id,
            "webhook-timestamp": now,
            "webhook-signature": " ".join(f"v1,{base64.b64encode(d).decode()}" for d in digests),
        }
        request = urllib.request.Request(self._url, body.encode(), headers)
        try:
            with self._opener.open(request, timeout=_TIMEOUT) as response:
                return "" if 200 <= response.status < 300 else f"it answered {response.status}"
        except OSError as error:
            return str(getattr(error, "reason", error)) or type(error).__name__
        except HTTPException:  # whose text is the receiver's
            return "its answer is not HTTP"


def _key_of(secret: str) -> bytes:
    with suppress(ValueError):
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
        if len(key) >= _LEAST_KEY_BYTES:
            return key
    raise InvalidArgument(
        f"a webhook needs a secret, in --webhook-secret-file or {SECRET_VARIABLE}: "
        "make one with `echo whsec_$(openssl rand -base64 32)`"
    )
