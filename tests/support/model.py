"""A scripted OpenAI-compatible endpoint on loopback."""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKENS = 100
SILENCE = object()


@dataclass
class Raw:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Question:
    path: str
    headers: dict
    body: dict

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def material(self):
        return self.body["messages"][1]["content"]

    @property
    def results(self):
        """What the tools have returned so far."""
        return [message["content"] for message in self.body["messages"] if message["role"] == "tool"]

    @property
    def kind(self):
        """`findings`, `rulings`, `edits` or `answer`: the field that it asks for."""
        return re.search(r'"(findings|rulings|edits|answer)":', self.instructions)[1]


def claim(quote, message="It divides by zero when there are no items.", path="mean.py", line=1, **more):
    usual = {"remedy": "Check first.", "severity": "error"}
    return {"path": path, "line": line, "quote": quote, "message": message} | usual | more


def completion(usage=None, finish_reason="stop", **message):
    choice = {"message": {"role": "assistant"} | message, "finish_reason": finish_reason}
    return Raw(body=json.dumps({"choices": [choice], "usage": usage or {"total_tokens": TOKENS}}).encode())


def calls(*wanted):
    """A reply that calls tools, each given as its name and its arguments."""
    made = [
        {"id": f"call{at}", "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
        for at, (name, given) in enumerate(wanted)
    ]
    return completion(finish_reason="tool_calls", content=None, tool_calls=made)


def rulings(*holds):
    return {
        "rulings": [
            {"claim": number, "reason": "I traced it.", "holds": each, "suggestion_is_right": True}
            for number, each in enumerate(holds, 1)
        ]
    }


def repair(*edits, explanation="The operator is wrong."):
    keys = ("path", "old", "new")
    return {"explanation": explanation, "edits": [dict(zip(keys, each, strict=True)) for each in edits]}


class ScriptedModel:
    """Gives the replies in `script` first: a dict is the JSON answer, a str its text, `Raw` the whole
    HTTP reply, a function makes one of these from the question, and `SILENCE` never comes. Then it makes
    those of `claims` that quote the material, upholds every claim, and proposes `repair`.
    """

    def __init__(self):
        self.script, self.claims, self.questions, self.repair = [], [], [], repair()
        self._closing = threading.Event()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
                reply = model._reply(
                    Question(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
                )
                with contextlib.suppress(OSError):
                    self.send_response(reply.status)
                    for name, value in (reply.headers | {"content-length": len(reply.body)}).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(reply.body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def settings(self):
        return {"model_url": self.url, "model_name": "scripted"}

    @property
    def seen(self):
        """All the code and output that it was sent."""
        return "\n".join(text for each in self.questions for text in (each.material, *each.results))

    def _reply(self, question):
        self.questions.append(question)
        answer = self.script.pop(0) if self.script else self._usual(question)
        if callable(answer):
            answer = answer(question)
        if answer is SILENCE:
            self._closing.wait(60)
            return Raw(500)
        if isinstance(answer, Raw):
            return answer
        return completion(content=answer if isinstance(answer, str) else json.dumps(answer))

    def _usual(self, question):
        if question.kind == "findings":
            return {"findings": [each for each in self.claims if each["quote"] in question.material]}
        if question.kind == "edits":
            return self.repair
        return rulings(*[True] * len(re.findall(r"^Claim \d+", question.material, re.MULTILINE)))
