"""Serves the built site to this computer alone. JupyterLite cannot start from file://."""

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class _Handler(SimpleHTTPRequestHandler):
    # Browsers refuse these under another type, and some systems' own tables give another.
    extensions_map = {
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".wasm": "application/wasm",
    }

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # a rebuilt page shows at once
        super().end_headers()

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # the browser asks for dozens of files at once

    def __init__(self, site_directory: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), partial(_Handler, directory=str(site_directory)))
        self.url = f"http://127.0.0.1:{self.server_port}/"


def serve(site_directory: Path, port: int) -> None:
    if not (site_directory / "index.html").is_file():
        raise SystemExit(f"{site_directory} holds no site. Run `make book` first.")
    try:
        server = Server(site_directory, port)
    except (OSError, OverflowError) as error:
        raise SystemExit(f"Cannot use port {port} ({error}). Try `make serve PORT=0`.") from None
    print(f"Open {server.url} in a browser. Ctrl-C stops the server.", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()
