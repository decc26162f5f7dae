import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.data.tu_samples import write_zip


@pytest.fixture(autouse=True)
def _offline(tmp_path, monkeypatch):
    monkeypatch.setenv("COSGNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("COSGNN_TU_URL", (tmp_path / "no-server").as_uri())


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `files`, claims `missing` more bytes than it sends, and records `requests`.

    It first gives each of `faults`: a status, or a way of dropping the connection.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            fault = server.faults.pop(0) if server.faults else None
            if fault == "hang up":
                return None
            if isinstance(fault, int):
                return self.send_error(fault)
            if self.path not in server.files:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Length", len(server.files[self.path]) + server.missing)
            self.end_headers()
            self.wfile.write(server.files[self.path][: 100 if fault == "break off" else None])

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {"/MUTAG.zip": write_zip(tmp_path / "served/MUTAG.zip").read_bytes()}
        server.requests, server.missing, server.faults, server.waits = [], 0, [], []
        monkeypatch.setattr("cosgnn.data.sources.download.sleep", server.waits.append)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("COSGNN_TU_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("COSGNN_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()
