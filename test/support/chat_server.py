"""A small OpenAI-compatible server on loopback, which replies as a test tells it to."""

import base64
import contextlib
import io
import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image


def completion(text, *places, finish_reason="stop"):
    """Each place maps tokens to their probabilities. Its first is the one that was chosen."""
    content = []
    for place in places:
        listed = [{"token": token, "logprob": math.log(p)} for token, p in place.items()]
        content.append({**listed[0], "top_logprobs": listed})
    choice = {
        "message": {"role": "assistant", "content": text},
        "logprobs": {"content": content} if places else None,
        "finish_reason": finish_reason,
    }
    return json.dumps({"choices": [choice]}).encode()


def http(body, status=200, **headers):
    lines = [f"HTTP/1.1 {status} Status", f"Content-Length: {len(body)}"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode() + body


def picture_in(request):
    uri = request["messages"][0]["content"][0]["image_url"]["url"]
    return Image.open(io.BytesIO(base64.b64decode(uri.removeprefix("data:image/jpeg;base64,"))))


def prompt_in(request):
    return request["messages"][0]["content"][1]["text"]


class ChatServer(ThreadingHTTPServer):
    """`reply` is the bytes to send, or a function that gives them in pieces for a request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}/v1"
        self.reply = http(completion("clear"))
        self.requests, self.keys = [], []
        self.asked, self.released = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def silence(self, request):
        self.released.wait()
        return []

    def trickle(self, request):
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n"
        while not self.released.wait(0.01):
            yield b" "

    def flood(self, request):
        yield b"HTTP/1.1 200 OK\r\n\r\n"
        while not self.released.is_set():
            yield b" " * 2**16

    def close(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.keys.append(self.headers["Authorization"])
        server.asked.set()
        reply = server.reply if self.path == "/v1/chat/completions" else http(b"", 404)
        with contextlib.suppress(OSError):
            for piece in reply(request) if callable(reply) else [reply]:
                self.wfile.write(piece)
