"""Real Pullgate processes, pointed at a sandbox."""

import contextlib
import fcntl
import os
import re
import signal
import socket
import time
from pathlib import Path

import httpx
import redis

from pullgate.settings import Settings
from pullgate.store.connection import private_socket
from tests.support import launcher

QUICK = {"poll_interval": 0, "retry_base": 0.02, "writes_per_minute": 0, "writes_per_hour": 0}
# A token starts a word. Megabytes of base64, such as a held pack, hold its prefix by chance.
CREDENTIAL = re.compile(
    rb"gh[sup]_(?<![\w-]{3}gh[sup]_)[A-Za-z0-9._-]{30,}|-----BEGIN [A-Z ]*PRIVATE KEY-----\\?n?\s*MII"
)


def wait_for(condition, timeout=60):
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s"
        time.sleep(pause)
        pause = min(pause * 1.2, 0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def app_settings(github):
    app = github.app
    return {
        "app_id": app.id,
        "private_key": app.private_key,
        "webhook_secret": app.webhook_secret,
        "client_id": app.client_id,
        "client_secret": app.client_secret,
    }


def environment(**settings):
    """This process's environment without anybody's own settings or tokens, plus `PULLGATE_<NAME>`s."""
    kept = {name: value for name, value in os.environ.items() if not re.match("PULLGATE_|GITHUB_|GH_", name)}
    given = {f"PULLGATE_{name.upper()}": str(value) for name, value in settings.items() if value is not None}
    return kept | given | {"PYTHONSAFEPATH": "1"}


class Process:
    """A `pullgate` command in the background. `options` go to `launcher.start`."""

    def __init__(self, arguments, env, log_path, **options):
        self.log_path = log_path
        with Path(os.devnull).open() as nothing, log_path.open("ab") as log:
            self.popen = launcher.start(arguments, env=env, stdin=nothing, stdout=log, stderr=log, **options)

    @property
    def log(self):
        return self.log_path.read_text()

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(how)
        return self.popen.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)


class Stack:
    """`pullgate serve` with its worker and private Redis. Keywords are settings; None unsets one."""

    def __init__(self, github, directory, *, worker=True, **settings):
        self.github = github
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data_dir = self.directory / "data"
        self.settings = QUICK | app_settings(github) | {"github_api_url": github.api_url, "url": self.url}
        self.settings |= {"data_dir": self.data_dir} | settings
        self.http = httpx.Client(base_url=self.url, timeout=60, verify=False)
        self.service = None
        self.processes = []
        self._worker = worker
        self._crashes = 0
        self._bytes_checked = {}

    def __enter__(self):
        self.start()
        self.github.app.hook_url = f"{self.url}/webhook"
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.stop()
        self.http.close()

    @property
    def env(self):
        return environment(**self.settings)

    @property
    def redis(self):
        if url := self.settings.get("redis_url"):
            return redis.Redis.from_url(url)
        return redis.Redis(unix_socket_path=str(private_socket(Settings(data_dir=str(self.data_dir)))))

    @property
    def log(self):
        return "".join(path.read_text() for path in sorted(self.directory.glob("*.log")))

    def start(self):
        self.service = self.spawn("serve", "--port", self.port, *([] if self._worker else ["--no-worker"]))
        wait_for(self._is_ready)

    def crash(self):
        """Kill the service, and wait until its private Redis has ended too.

        That Redis lives on for up to half a second. A service that started meanwhile would connect to it,
        say that it is ready, and then lose it for a moment.
        """
        self.service.kill()
        with (self.data_dir / "redis.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)

    def spawn(self, *arguments, **options):
        """Another process with the same settings, such as `spawn("worker")`."""
        log_path = self.directory / f"{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.env, log_path, **options))
        return self.processes[-1]

    def run(self, *arguments, cwd=None, input=None, **settings):
        """A command to its end, with the same settings and any further ones."""
        env = environment(**self.settings | settings)
        return launcher.run(*arguments, env=env, cwd=cwd or self.directory, input=input)

    def settle(self, horizon=5, timeout=90):
        """Wait until all webhooks are in, and only standing jobs run or are due within `horizon` s."""
        client = self.redis

        def is_idle():
            self.github.webhooks.wait()
            pipe = client.pipeline()
            pipe.zrange("pullgate:queue:ready", 0, 99).zrange("pullgate:queue:running", 0, -1)
            pipe.zrangebyscore("pullgate:queue:later", 0, (time.time() + horizon) * 1000)
            return all(job.endswith(b":") for jobs in pipe.execute() for job in jobs)

        # Twice, because the last job's own writes send webhooks too.
        wait_for(lambda: is_idle() and is_idle(), timeout)

    def assert_clean(self):
        """No credential in any log or stored record, no traceback, and nothing that GitHub wouldn't know."""
        log = self.log
        assert not CREDENTIAL.search(log.encode() + self._newly_stored())
        crashes = re.findall(r"(?s).{0,300}Traceback.{0,4000}", log) if "Traceback" in log else []
        new, self._crashes = crashes[self._crashes :], len(crashes)
        assert not new
        assert not self.github.requests.unknown
        assert not self.github.requests.crashes

    def _newly_stored(self):
        """Return what Redis has added to its files since the last call. A shared stack's grow large."""
        added = []
        for path in [*self.data_dir.glob("*.aof"), *self.data_dir.glob("*/*.aof")]:
            # Redis removes its files when it rewrites them.
            with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                identity = (path, os.fstat(file.fileno()).st_ino)
                # The overlap covers a record that was half written at the last call.
                file.seek(max(self._bytes_checked.get(identity, 0) - 1000, 0))
                added.append(file.read())
                self._bytes_checked[identity] = file.tell()
        return b"".join(added)

    def _is_ready(self):
        assert self.service.popen.poll() is None, self.service.log
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx.TransportError:
            return False
