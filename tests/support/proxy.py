"""A REST proxy with which a test gets in between an engine's last look and its commit."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


class Proxy:
    def __init__(self, server):
        self.before_next_commit = None
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def forward(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if b"add-snapshot" in body and (interfere := proxy.before_next_commit):
                    proxy.before_next_commit = None
                    interfere()
                url = server.rest.uri + self.path
                answer = requests.request(
                    self.command, url, data=body, headers=dict(self.headers), timeout=60
                )
                self.send_response(answer.status_code)
                self.send_header("Content-Length", len(answer.content))
                self.end_headers()
                self.wfile.write(answer.content)

            do_GET = do_HEAD = do_POST = do_DELETE = forward

            def log_message(self, *_):
                pass

        self._listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.uri = f"http://127.0.0.1:{self._listener.server_port}"
        threading.Thread(target=self._listener.serve_forever, daemon=True).start()

    def stop(self):
        self._listener.shutdown()
        self._listener.server_close()
