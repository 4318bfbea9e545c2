"""A scripted gateway, for the faults that a real one cannot be told to have. bench/e2e has the real one."""

import json
import threading
import time
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trimset

VECTORS = Path(__file__).parents[3] / "vectors"
BUNDLES = json.loads((VECTORS / "gate.json").read_bytes())["bundles"]

REQUEST = {
    "model": "asked",
    "state": {"note": "a private matter"},
    "questions": {"team": {"instructions": "Which team?", "options": ["returns", "billing", "abuse"]}},
}
REPLY = {"model": "plain", "answers": {"team": {"probabilities": {"abuse": 0.1, "billing": 0.7, "returns": 0.2}}}}


def asking(name, **changes):
    """Return a request for a yes-or-no question as the main bundle has it."""
    definition = BUNDLES["main"]["questions"][name]["definition"]
    asked = {"type": "noul", "instructions": definition["instructions"], "criteria": definition["noul"]}
    return {"state": "a private matter", "questions": {name: asked | changes}}


def answering(p):
    return {"model": "plain", "answers": {"fraud": {"noul": p}}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        gateway.polls.append(self.headers["If-None-Match"])
        if gateway.bundle is None:
            self.answer(gateway.absence, {})
        else:
            self.answer(304 if gateway.polls[-1] == f'"{gateway.bundle["etag"]}"' else 200, gateway.bundle)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.bodies.append(body)
        self.answer(*(self.server.script.pop(0) if self.server.script else (self.server.status, {})))

    def answer(self, status, document, headers=()):
        body = b"" if status == 304 else json.dumps(document).encode()
        self.send_response(status)
        for header in (("Content-Length", len(body)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, bundle=BUNDLES["main"]):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.bundle, self.status, self.script, self.polls, self.bodies = bundle, 200, [], [], []
        self.absence = 503  # the status of a poll while there is no bundle
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def received(self, kind):
        return [item for body in self.bodies for item in json.loads(body).get(kind, [])]

    def handle_error(self, *args):
        pass  # A client has closed.


class Case(unittest.TestCase):
    def setUp(self):
        self.gateway = StandIn()
        self.addCleanup(self.gateway.server_close)
        self.addCleanup(self.gateway.shutdown)

    def client(self, key="tsi_test", **options):
        client = trimset.Client(self.gateway.url, key, **options)
        self.addCleanup(client.close, 0)
        if self.gateway.bundle:
            self.assertTrue(client.wait_for_policies())
        return client

    def delivered(self, client, kind, dropped=0):
        self.assertEqual((client.flush(), client.dropped), (not dropped, dropped))
        return self.gateway.received(kind)

    def until(self, condition):
        deadline = time.monotonic() + 10
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.005)
