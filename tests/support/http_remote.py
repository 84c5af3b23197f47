"""A bare remote behind git's own http server on loopback, with a proxy's habits."""

import contextlib
import http.server
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field

from world import GIT

UPDATE = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) (refs/[^\0 \n]*?)(?=\0|[0-9a-f]{44} |0000)")


@dataclass
class Proxy:
    url: str = ""
    only_branches: bool = False  # answer 403 to any other ref, and to a deletion
    largest_upload: int = 1 << 40  # answer 413 beyond it
    bytes_a_second: int = 1 << 40
    uploads: list = field(default_factory=list)  # the size of each push

    def status_for(self, body):
        updates = UPDATE.findall(body.partition(b"PACK")[0])
        is_odd = any(not ref.startswith(b"refs/heads/") or not new.strip(b"0") for _, new, ref in updates)
        return 413 if len(body) > self.largest_upload else 403 if self.only_branches and is_odd else 200


@contextlib.contextmanager
def served(remote, **habits):
    proxy = Proxy(**habits)
    remote.git("config", "http.receivepack", "true")

    class Handler(http.server.BaseHTTPRequestHandler):
        def read(self, size):
            pieces = []
            while size:
                pieces.append(self.rfile.read(min(size, 16384)))
                size = size - len(pieces[-1]) if pieces[-1] else 0
                time.sleep(len(pieces[-1]) / proxy.bytes_a_second)
            return b"".join(pieces)

        def body(self):
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.read(int(self.headers["Content-Length"] or 0))
            chunks = []
            while size := int(self.rfile.readline(), 16):
                chunks.append(self.read(size + 2)[:-2])
            self.rfile.readline()
            return b"".join(chunks)

        def answer(self):
            path, _, query = self.path.partition("?")
            body = self.body()
            if path.endswith("git-receive-pack"):
                proxy.uploads.append(len(body))
                if (status := proxy.status_for(body)) != 200:
                    return self.send_error(status)
            request = {
                "GIT_PROJECT_ROOT": str(remote.path.parent), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
                "QUERY_STRING": query, "REQUEST_METHOD": self.command, "CONTENT_LENGTH": str(len(body)),
                "CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
                "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
            }  # fmt: skip
            done = subprocess.run([GIT, "http-backend"], input=body, env=remote.env | request, capture_output=True)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n")
            for start in range(0, len(done.stdout), 16384):
                self.wfile.write(piece := done.stdout[start : start + 16384])
                time.sleep(len(piece) / proxy.bytes_a_second)

        do_GET = do_POST = answer

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        proxy.url = f"http://127.0.0.1:{server.server_port}/{remote.path.name}"
        try:
            yield proxy
        finally:
            server.shutdown()
