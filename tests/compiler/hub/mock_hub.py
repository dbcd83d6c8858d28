"""A Hugging Face hub on the loopback interface, with a second server as its storage."""

import hashlib
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

MODEL = "foundry/tiny"


@dataclass
class Request:
    method: str
    path: str
    headers: dict[str, str]

    @property
    def file(self) -> str:
        return self.path.rsplit("/", 1)[-1]


@dataclass
class Reply:
    status: int
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes = b""
    # Closes the connection after this many bytes of the body.
    cut_at: int | None = None


class Server:
    """Answers with `answer`, then lets `tamper` change the reply. Keeps every request."""

    def __init__(self, answer: Callable[[Request], Reply], tls: ssl.SSLContext | None) -> None:
        self.requests: list[Request] = []
        self.tamper: Callable[[Request, Reply], Reply | None] = lambda request, reply: None
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(self.command, self.path, headers)
                server.requests.append(request)
                reply = answer(request)
                reply = server.tamper(request, reply) or reply
                self.send_response(reply.status)
                for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                if self.command == "GET":
                    self.wfile.write(reply.body[: reply.cut_at])

            def do_HEAD(self) -> None:
                self.do_GET()

            def log_message(self, format: str, *args: object) -> None:
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self) -> None:
        self._http.shutdown()
        self._http.server_close()

    def downloads(self) -> list[Request]:
        return [request for request in self.requests if request.method == "GET"]


def etag_of(name: str, content: bytes) -> str:
    if name.endswith(".safetensors"):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def content_reply(request: Request, content: bytes) -> Reply:
    if "range" not in request.headers:
        return Reply(200, {}, content)
    start = int(request.headers["range"].removeprefix("bytes=").removesuffix("-"))
    span = f"bytes {start}-{len(content) - 1}/{len(content)}"
    return Reply(206, {"Content-Range": span}, content[start:])


class MockHub:
    """Like the real one, it redirects weights to storage and small files within itself."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.commits: dict[str, dict[str, bytes]] = {}
        self.refs: dict[str, str] = {}
        self._blobs: dict[str, bytes] = {}
        self.front = Server(self._resolve, tls)
        self.storage = Server(self._serve_blob, None)

    def close(self) -> None:
        self.front.close()
        self.storage.close()

    def push(self, files: dict[str, bytes], ref: str = "main") -> str:
        commit = hashlib.sha1(b"%d" % len(self.commits)).hexdigest()
        self.commits[commit] = files
        self.refs[ref] = commit
        self._blobs.update({etag_of(name, content): content for name, content in files.items()})
        return commit

    def _serve_blob(self, request: Request) -> Reply:
        reply = content_reply(request, self._blobs[request.path.split("/")[2]])
        reply.headers["ETag"] = '"of-the-storage"'
        return reply

    def _resolve(self, request: Request) -> Reply:
        if request.path.startswith("/blob/"):
            return self._serve_blob(request)
        prefix = f"/{MODEL}/resolve/"
        if not request.path.startswith(prefix):
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        revision, name = map(unquote, request.path.removeprefix(prefix).split("/", 1))
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        if name not in self.commits[commit]:
            return Reply(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = self.commits[commit][name]
        etag = etag_of(name, content)
        location = f"/blob/{etag}/{request.file}"
        headers = {"X-Repo-Commit": commit, "X-Linked-ETag": f'"{etag}"', "Location": location}
        if not name.endswith(".safetensors"):
            return Reply(307, headers, b"Temporary Redirect")
        stored = {"X-Linked-Size": str(len(content)), "Location": self.storage.url + location}
        return Reply(302, headers | stored, b"Found")
