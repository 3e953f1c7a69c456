"""A web server of the tests' own, on loopback."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(answer):
    """Yields its address. `answer(request, body)` gives a status, a body in bytes or in pieces, and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, content, headers = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
            with suppress(OSError):
                self.send_response(status)
                for name, value in ({"Content-Length": len(content)} | headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                pieces = [content] if isinstance(content, bytes) else content
                self.wfile.writelines([] if self.command == "HEAD" else pieces)

        do_POST = do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
