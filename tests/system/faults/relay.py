"""A TCP relay in front of a test's own store, which can hold or lose one message."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from tests.support.sidecar import PATIENCE
from toollatch.store.redis import scripts

READ, COMMIT = "read", "commit"
_SIGNS = {
    "redis": {READ: scripts.READ.sha.encode(), COMMIT: scripts.COMMIT.sha.encode()},
    "postgresql": {READ: b".read_subjects(", COMMIT: b".commit_changes("},
}


class Trap:
    def __init__(self, sign, conversation, on_reply, lose):
        self.words = sign, conversation.encode()
        self.on_reply, self.lose = on_reply, lose
        self.sprung, self.released = threading.Event(), threading.Event()

    def wait(self):
        assert self.sprung.wait(PATIENCE), "the sidecar never sent that message"

    def spring(self):
        self.sprung.set()
        if self.lose:
            raise ConnectionError
        self.released.wait()


class Relay:
    def __init__(self, store_url):
        parts = urlsplit(store_url)
        self._store_port, self._signs = parts.port, _SIGNS[parts.scheme]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._trap = None
        netloc = parts.netloc.replace(f":{parts.port}", f":{self._listener.getsockname()[1]}")
        query = "&".join(filter(None, [parts.query, f"socket_timeout={PATIENCE}"]))
        self.url = parts._replace(netloc=netloc, query=query).geturl()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    @contextmanager
    def trap(self, operation, conversation, *, on_reply=False, lose=False):
        """Catches the next such operation on that conversation, or the reply to it."""
        trap = self._trap = Trap(self._signs[operation], conversation, on_reply, lose)
        try:
            yield trap
        finally:
            self._trap = None
            trap.released.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                sidecar, _ = self._listener.accept()
                store = socket.create_connection(("127.0.0.1", self._store_port))
                awaiting_reply = []
                for ends in ((sidecar, store, False), (store, sidecar, True)):
                    arguments = (*ends, awaiting_reply)
                    threading.Thread(target=self._carry, args=arguments, daemon=True).start()

    def _carry(self, source, target, replies, awaiting_reply):
        with source, suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(ConnectionError):
                while data := source.recv(1 << 16):
                    trap = self._trap
                    if replies and awaiting_reply:
                        awaiting_reply.pop().spring()
                    elif not replies and trap and all(word in data for word in trap.words):
                        self._trap = None
                        if trap.on_reply:
                            awaiting_reply.append(trap)
                        else:
                            trap.spring()
                    target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)
