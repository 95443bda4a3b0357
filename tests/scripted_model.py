"""A chat-completions server on loopback that says what a test tells it to.

    with ScriptedModel() as server:
        server.script("some text", {"sent": "as JSON"}, chance(0.9), cut_off(), outage())
        server.model("judge").ask("system", "user", purpose="test")
        assert server.requests[0].user == "user"

Queued replies come first, then the function given to `answer_with`. With neither, the answer is HTTP 500.
"""

import json
import math
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ledger.llm import Model, Settings


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        return self.body["messages"][0]["content"]

    @property
    def user(self):
        return self.body["messages"][-1]["content"]

    @property
    def text(self):
        return f"{self.system}\n{self.user}"

    @property
    def temperature(self):
        return self.body.get("temperature")


@dataclass(frozen=True)
class Reply:
    """A completion. `first_token` gives the probability of each first token, sent if the request asks for them."""

    text: str | None
    finish_reason: str = "stop"
    refusal: str | None = None
    usage: tuple[int, int] | None = (100, 20)
    first_token: dict | None = None

    def completion(self, request):
        logprobs = None
        if self.first_token and request.body.get("logprobs"):
            likeliest = sorted(self.first_token.items(), key=lambda pair: -pair[1])
            top = [
                {"token": token, "logprob": math.log(p) if p else -9999.0, "bytes": list(token.encode())}
                for token, p in likeliest[: request.body["top_logprobs"]]
            ]
            logprobs = {"content": [top[0] | {"top_logprobs": top}]}
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal}
        choice = {"index": 0, "message": message, "finish_reason": self.finish_reason, "logprobs": logprobs}
        body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": request.model}
        if self.usage:
            prompt, completion = self.usage
            body["usage"] = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": sum(self.usage)}
        return body | {"choices": [choice]}


@dataclass(frozen=True)
class Raw:
    """Any HTTP response. `pause` is the seconds before each byte, and `missing` the bytes promised but never sent."""

    status: int
    body: str
    headers: dict = field(default_factory=dict)
    pause: float = 0
    missing: int = 0


def chance(p):
    """An answer for `Model.probability`, as log-probabilities."""
    return Reply("Yes" if p >= 0.5 else "No", first_token={"Yes": p, "No": 1 - p})


def stated(p):
    """An answer for `Model.probability`, from an endpoint that has no log-probabilities."""
    return Reply(json.dumps({"probability": p}))


def embeddings(vectors):
    """They may come in any order."""
    data = [{"object": "embedding", "index": place, "embedding": each} for place, each in enumerate(vectors)]
    return Raw(200, json.dumps({"object": "list", "data": data[::-1]}))


def cut_off(text='{"steps": ['):
    return Reply(text, finish_reason="length")


def refusal():
    return Reply(None, refusal="I can't help with that.")


def http_error(status, message="scripted failure", retry_after=None):
    body = json.dumps({"error": {"message": message, "type": "error", "param": None, "code": None}})
    return Raw(status, body, {} if retry_after is None else {"Retry-After": str(retry_after)})


def outage(status=503):
    return http_error(status)


def rate_limited(retry_after=0):
    return http_error(429, "too many requests", retry_after)


def silence():
    """No answer until the server stops. Set a short timeout."""
    return Raw(200, " ", pause=3600)


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self._replies = deque()
        self._answer = lambda request: http_error(500, "the script has run out")
        self._stopping = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.scripted = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def script(self, *replies):
        """Queue replies: a text, a dict or list (sent as JSON text), a `Reply` or a `Raw`."""
        self._replies.extend(replies)

    def answer_with(self, function):
        """Once the queue is empty, reply with what `function` makes of each `Request`."""
        self._answer = function

    def env(self, role="proposer", **settings):
        """The role's variables, and any others, as in `cap_tokens=500`. No retries: one fault fails one call."""
        values = {"url": self.url, "model": f"scripted-{role}", "retries": 0} | settings
        return {f"LEDGER_{role}_{name}".upper(): str(value) for name, value in values.items()}

    def model(self, role="proposer", meter=None, **settings):
        return Model(Settings.from_env(role, self.env(role, **settings)), meter)

    def _respond(self, request):
        self.requests.append(request)
        if request.path not in ("/v1/chat/completions", "/v1/embeddings"):
            return http_error(404, "no such route")
        reply = self._replies.popleft() if self._replies else self._answer(request)
        if not isinstance(reply, Reply | Raw):
            reply = Reply(reply if isinstance(reply, str) else json.dumps(reply))
        return reply if isinstance(reply, Raw) else Raw(200, json.dumps(reply.completion(request)))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        scripted = self.server.scripted
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        raw = scripted._respond(Request(self.path, {name.lower(): v for name, v in self.headers.items()}, sent))
        body = raw.body.encode()
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body) + raw.missing)} | raw.headers
        with suppress(ConnectionError):  # The client may have timed out.
            self.send_response(raw.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in [bytes([byte]) for byte in body] if raw.pause else [body]:
                if scripted._stopping.wait(raw.pause):
                    return
                self.wfile.write(piece)

    def log_message(self, *_):
        pass
