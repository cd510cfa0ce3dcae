"""Run by path in the guest: a stand-in for S3 that keeps objects in files, by their last name."""

import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote


class Objects(BaseHTTPRequestHandler):
    def file(self):
        return Path(unquote(self.path).rpartition("/")[2])

    def do_GET(self):
        is_region = "?location" in self.path
        self.reply(b"<LocationConstraint/>" if is_region else self.file().read_bytes())

    do_HEAD = do_GET

    def do_PUT(self):
        length = int(self.headers["Content-Length"])
        data = self.rfile.read(length)
        if len(data) == length:  # unless its sender was killed
            self.file().write_bytes(data)
            self.reply(b"")

    def reply(self, data):
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", '"0"')
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else data)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Objects)
    Path("listening").touch()
    server.serve_forever()
