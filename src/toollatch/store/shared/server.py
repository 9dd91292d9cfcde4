"""One connection to a server, and whether that server can be trusted to remember."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from typing import Final, Generic, NamedTuple, Protocol, TypeVar

from toollatch.errors import LatchError, Unavailable

ACCEPT_LOSS: Final = "pass --accept-loss (in Python, accept_loss=True)"
CRASH: Final = "may lose answered writes in a crash"
_VET_EVERY: Final = 1.0  # seconds


class Connected(Protocol):
    def can_read(self) -> bool: ...
    def disconnect(self) -> None: ...


Connection = TypeVar("Connection", bound=Connected)
Result = TypeVar("Result")


class UnfitServer(Exception):
    """Its text follows the server's name in a sentence."""


class Requirement(NamedTuple):
    setting: str
    safe: Collection[str]  # the first is the one to recommend
    risk: str  # "may ..."
    waived_by_accept_loss: bool = True


class StoreServer(ABC, Generic[Connection]):
    """Owns the connection, and makes a new one after any trouble and after a fork.

    The server is vetted at each new connection and then once a second while it is in use: a
    restart, a failover or an administrator may change its settings. No write is sent twice. Only
    a round may repeat one, once it has read what became of the first.
    """

    name: str  # for messages; it holds no password
    driver_errors: tuple[type[Exception], ...]

    def __init__(self, password: str | None, accept_loss: bool, trust_settings: bool) -> None:
        self.accept_loss = accept_loss
        self._password = password
        self._trust_settings = trust_settings
        self._connection: Connection | None = None
        self._inherited: list[Connection] = []
        self._process = os.getpid()
        self._next_vetting = 0.0

    def check(self, unfit: type[LatchError] = Unavailable) -> None:
        """Connects if need be, and vets the server now."""
        self._next_vetting = 0.0
        self._use(lambda _: None, unfit)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is None:
            return
        if self._process == os.getpid():
            connection.disconnect()
        else:
            self._inherited.append(connection)  # closing it would end it for the parent too

    def _use(
        self, action: Callable[[Connection], Result], unfit: type[LatchError] = Unavailable
    ) -> Result:
        try:
            return action(self._vetted_connection())
        except BaseException as error:
            self.close()  # a reply may still be on its way, and must not be taken for the next
            if isinstance(error, UnfitServer):
                raise unfit(f"{self.name} {error}") from None
            if not isinstance(error, self.driver_errors):
                raise
            cause = self._describe(error)
            if self._password:
                cause = cause.replace(self._password, "***")
        # Raised out here, it carries no trace of the driver's error, which may hold a password.
        raise Unavailable(f"cannot use {self.name}: {cause}")

    def _vetted_connection(self) -> Connection:
        try:  # an idle connection has something to read only once the server has closed it
            if self._connection and (self._process != os.getpid() or self._connection.can_read()):
                self.close()
        except self.driver_errors:
            self.close()
        if self._connection is None:
            self._process, self._next_vetting = os.getpid(), 0.0
            self._connection = self._connect()
        if time.monotonic() >= self._next_vetting:
            self._vet(self._connection)
            self._next_vetting = time.monotonic() + _VET_EVERY
        return self._connection

    def _require(
        self, requirements: Collection[Requirement], settings: Mapping[str, str | None]
    ) -> None:
        """`trust_settings` excuses a setting that the server hides, but never an unsafe one."""
        hidden = []
        for setting, safe, risk, waivable in requirements:
            value, wanted = settings.get(setting), next(iter(safe))
            if value in safe or (waivable and self.accept_loss):
                continue
            if value is not None:
                other_way = f", or {ACCEPT_LOSS}" if waivable else ""
                raise UnfitServer(
                    f"{risk} ({setting} is {value}), and a forgotten run could run again: "
                    f"set {setting} to {wanted}{other_way}"
                )
            hidden.append(f"{setting} is {wanted}")
        if hidden:
            self._require_trust(f"does not show whether {', '.join(hidden)}")

    def _require_trust(self, doubt: str) -> None:
        if not self._trust_settings:
            raise UnfitServer(
                f"{doubt}: if you can vouch for that, pass --trust-server-settings "
                "(in Python, trust_server_settings=True)"
            )

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _vet(self, connection: Connection) -> None:
        """Raises `UnfitServer` if an answered write could be lost."""

    @abstractmethod
    def _describe(self, error: Exception) -> str: ...
