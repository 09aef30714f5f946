import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": {"content": self.server.answer}}]}).encode()
        )

    def log_message(self, *_):
        pass


@pytest.fixture
def model(monkeypatch):
    """The configured language model: a local server that says its `answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.requests, server.answer, server.status = [], "", 200
        server.may_answer = threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("GITMEMO_LLM_PROVIDER", "openai")
        monkeypatch.setenv("GITMEMO_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1/")
        yield server
        server.may_answer.set()
        server.shutdown()
