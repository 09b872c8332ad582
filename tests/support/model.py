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
    def kind(self):
        """`findings`, `rulings` or `edits`: the list that it asks for."""
        return re.search(r'"(findings|rulings|edits)":', self.instructions)[1]


def claim(quote, problem="It divides by zero when there are no items.", row=1, severity="error"):
    return {"row": row, "quote": quote, "problem": problem, "remedy": "Check first.", "severity": severity}


def repair(*edits, explanation="The operator is wrong."):
    keys = ("path", "old", "new")
    return {"explanation": explanation, "edits": [dict(zip(keys, each, strict=True)) for each in edits]}


class ScriptedModel:
    """Gives the replies in `script` first: a dict is the JSON answer, a str its text, `Raw` the whole
    HTTP reply, and `SILENCE` never comes. Then it makes those of `claims` that quote the material,
    upholds every claim, and proposes `repair`.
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
        return "\n".join(question.material for question in self.questions)

    def _reply(self, question):
        self.questions.append(question)
        answer = self.script.pop(0) if self.script else self._usual(question)
        if answer is SILENCE:
            self._closing.wait(60)
            return Raw(500)
        if isinstance(answer, Raw):
            return answer
        message = {"role": "assistant", "content": answer if isinstance(answer, str) else json.dumps(answer)}
        completion = {"choices": [{"message": message, "finish_reason": "stop"}]}
        return Raw(body=json.dumps(completion | {"usage": {"total_tokens": TOKENS}}).encode())

    def _usual(self, question):
        if question.kind == "findings":
            return {"findings": [each for each in self.claims if each["quote"] in question.material]}
        if question.kind == "edits":
            return self.repair
        numbers = re.findall(r"^Claim (\d+)", question.material, re.MULTILINE)
        return {
            "rulings": [{"claim": int(each), "reason": "It does.", "supported": True} for each in numbers]
        }
