"""A webhook's receiver on loopback, which checks each post with Standard Webhooks' own library."""

import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"only for tests, and 24 bytes long").decode()
ENVIRONMENT = {"TOOLLATCH_WEBHOOK_SECRET": SECRET, "no_proxy": "*"}


class Receiver:
    """`answer(event)` gives the status, or None to hang up. Only a 200 adds to `accepted`."""

    def __init__(self, answer=lambda event: 200):
        self.answer, self.posted, self.accepted, self.paths = answer, [], [], set()
        self._port = 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        """A second start takes the same port."""
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                event = Webhook(SECRET).verify(body, dict(self.headers))
                assert event["id"] == self.headers["webhook-id"]
                receiver.posted.append(event)
                if status := receiver.answer(event):
                    receiver.accepted += [event] * (status == 200)
                    self.send_response(status)
                    self.send_header("location", "/elsewhere")
                    self.end_headers()

            def log_message(self, *_):
                receiver.paths.add(self.path)

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        self._server.handle_error = lambda *_: None  # a sender that is killed hangs up
        self._port = self._server.server_port
        self.url = f"http://127.0.0.1:{self._port}/secret-path"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
