"""A folder in which the real `tuner` runs against a scripted model and a scripted worker."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import streams

ROOT = Path(__file__).parents[2]
TUNER = os.environ.get("TUNER", str(ROOT / "build/bin/tuner"))
KEY = "sk-never-to-be-seen-0123456789"
TRACES = [
    str(next((ROOT / "results/traces" / name).glob("*.jsonl")))
    for name in ("flash_attention", "cudnn_attention")
]


@dataclass
class Raw:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    silence: float = 0  # After the body.


@dataclass
class Request:
    path: str
    headers: dict
    text: str
    time: float

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def last(self):
        """The text of the last message, whichever the provider."""
        body = self.body
        message = body.get("messages", body.get("input"))[-1]
        content = message.get("content", message.get("output"))
        return content if isinstance(content, str) else json.dumps(content[-1])


def submit(hypothesis="a try", **knobs):
    return "submit", {"hypothesis": hypothesis, "predicted_gain_percent": 5, "knobs": knobs}


def mark(comment):
    """An edit that the scripted worker understands."""
    return "edit_source", {"old": "tuner::Plan plan(", "new": f"// {comment}\ntuner::Plan plan("}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.requests = []
        self.server = None
        self.set_worker()

    def write(self, name, document):
        (self.folder / name).write_text(json.dumps(document))
        return str(self.folder / name)

    def set_worker(self, name="worker", executor=None, **settings):
        script = str(Path(__file__).with_name("scripted_worker.py"))
        command = [sys.executable, "-SI", script, self.write(f"{name}.json", settings)]
        usual = {"kind": "command", "command": command, "pause_seconds": 0}
        return self.write(f"{name}.yaml", usual | (executor or {}))

    def jobs(self, name="worker"):
        log = self.folder / f"{name}.json.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def set_model(self, script, kind="chat", tls=None, **settings):
        """The script is a list of replies, or a function from a request to its reply."""
        rig = self
        self.script = script

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                size = int(self.headers["Content-Length"])
                data = self.rfile.read(size)
                if len(data) < size:
                    return
                headers = {name.lower(): value for name, value in self.headers.items()}
                reply = rig.hear(Request(self.path, headers, data.decode(), time.time()))
                if isinstance(reply, streams.Reply):
                    reply = Raw(200, streams.stream(reply, kind))
                with contextlib.suppress(ConnectionError):
                    self.send_response(reply.status)
                    for name, value in reply.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply.body)
                    time.sleep(reply.silence)

            def log_message(self, *_):
                pass

        self.close()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        host = "https://a.localhost" if tls else "http://127.0.0.1"
        self.endpoint = f"{host}:{self.server.server_port}/v1"
        usual = {"kind": kind, "model": "m", "endpoint": self.endpoint, "api_key_env": "A_KEY"}
        self.write("agent.yaml", usual | {"first_pause_seconds": 0} | settings)

    def hear(self, request):
        self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        return self.script.pop(0) if self.script else Raw(400, b"the script is over")

    def close(self):
        if self.server:
            self.server.shutdown()
            self.server.server_close()

    def start(self, *words):
        return subprocess.Popen(
            [TUNER, *map(str, words)],
            cwd=self.folder,
            env=os.environ | {"A_KEY": KEY, "TMPDIR": str(self.folder)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def text(self, *words, status=0):
        process = self.start(*words)
        output, self.errors = process.communicate(timeout=800)
        assert process.returncode == status, self.errors + output[:2000]
        return output

    def tuner(self, *words, status=0):
        return json.loads(self.text(*words, "--json", status=status))

    def run_words(self, *words, out="out", task="saxpy", executor="worker.yaml"):
        agent = ["--agent", "agent.yaml"] if (self.folder / "agent.yaml").exists() else []
        return ["run", task, "--executor", executor, "--out", out, *agent, *words]

    def run(self, *words, status=0, **places):
        return self.tuner(*self.run_words(*words, **places), status=status)

    def page_in_a_browser(self):
        """What the scripts of the page on `out` have drawn."""
        self.text("report", "out", "--html", "page.html")
        return self.draw_page()

    def draw_page(self):
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = ["chromium", "--headless", "--no-sandbox", offline]
        page = [f"--user-data-dir={self.folder}/profile", "--dump-dom", self.folder / "page.html"]
        dom = subprocess.run(browser + page, capture_output=True, text=True, timeout=180).stdout
        return dom.rpartition("</script>")[2]

    def query(self, statement, out="out"):
        with contextlib.closing(sqlite3.connect(self.folder / out / "campaign.sqlite")) as database:
            return database.execute(statement).fetchall()

    def change(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.folder / "out/campaign.sqlite")) as database:
            database.execute(statement, values)
            database.commit()
