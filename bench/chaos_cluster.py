"""Services, workers and one Redis as separate processes, each of which can be killed or paused."""

import contextlib
import signal
import subprocess
import time

import httpx
import redis

from pullgate.settings import Settings
from pullgate.store.connection import private_socket
from tests.support.stack import Stack, free_port, wait_for


class Cluster(Stack):
    """`patch` is Python that each worker runs as it starts, to take a safeguard out or to plant a fault."""

    def __init__(self, github, directory, *, services=2, workers=3, patch="", **settings):
        super().__init__(github, directory, **{"allowed_owners": "*"} | settings)
        self._socket = private_socket(Settings(data_dir=str(self.directory)))
        self.settings["redis_url"] = f"unix://{self._socket}"
        self.store = redis.Redis(unix_socket_path=str(self._socket), socket_timeout=60, decode_responses=True)
        self.services, self.urls, self.workers = [None] * services, [""] * services, [None] * workers
        self.outages = []
        self._patch = patch
        self._redis_server = None

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            self._start_redis()
            for index in range(len(self.services)):
                self.start_service(index)
            self.workers = [self.spawn("worker") for _ in self.workers]
            wait_for(lambda: all(map(self._answers, self.urls)))
            wait_for(lambda: self.store.zcard("pullgate:queue:workers") == len(self.workers))
            on_failure.pop_all()
        self.http.base_url = self.urls[0]
        self.github.app.hook_url = f"{self.urls[0]}/webhook"
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
        self._redis_server.kill()
        self._redis_server.wait()
        self.http.close()

    def spawn(self, *arguments):
        return super().spawn(*arguments, prelude=self._patch if arguments[0] == "worker" else "")

    def start_service(self, index):
        # On a new port, since an outgoing connection may have taken the old one.
        port = free_port()
        self.services[index] = self.spawn("serve", "--port", port, "--no-worker")
        self.urls[index] = f"http://127.0.0.1:{port}"

    def replace_worker(self, worker):
        self.workers[self.workers.index(worker)] = self.spawn("worker")

    @contextlib.contextmanager
    def redis_killed(self):
        with self._outage():
            self._redis_server.kill()
            self._redis_server.wait()
            yield
            self._start_redis()

    @contextlib.contextmanager
    def redis_paused(self):
        with self._outage():
            self._redis_server.send_signal(signal.SIGSTOP)
            yield
            self._redis_server.send_signal(signal.SIGCONT)

    def ask(self, *words):
        """One Redis command, after any outage."""
        deadline = time.monotonic() + 60
        while True:
            try:
                return self.store.execute_command(*words)
            except redis.ConnectionError:
                assert time.monotonic() < deadline, "Redis did not come back"
                time.sleep(0.05)

    def holders(self):
        """The worker that each running job is leased to."""
        by_pid = {str(process.popen.pid): process for process in self.processes}
        owners = self.ask("HGETALL", "pullgate:queue:owners")
        return {job: by_pid[owner.split(":")[-3]] for job, owner in owners.items()}

    def started_workers(self):
        pids = {int(name.split(":")[-2]) for name in self.ask("ZRANGE", "pullgate:queue:workers", 0, -1)}
        return {worker for worker in self.workers if worker.popen.pid in pids}

    def backlog(self):
        """Jobs that wait for a slot; none while Redis doesn't answer."""
        try:
            with redis.Redis(unix_socket_path=str(self._socket), socket_timeout=0.3) as impatient:
                return impatient.zcard("pullgate:queue:ready")
        except redis.RedisError:
            return 0

    def unfinished(self):
        """Reviews and writes that wait or run."""
        jobs = self.ask("HKEYS", "pullgate:queue:lanes")
        return [job for job in jobs if job.startswith(("review", "write"))]

    @contextlib.contextmanager
    def _outage(self):
        began = time.monotonic()
        yield
        self.outages.append((began, time.monotonic()))

    def _start_redis(self):
        options = {"port": 0, "unixsocket": self._socket, "dir": self.directory, "logfile": "redis.txt"}
        options |= {"save": "", "appendonly": "yes", "appendfsync": "always"}
        words = [str(word) for name, value in options.items() for word in (f"--{name}", value)]
        self._redis_server = subprocess.Popen(["redis-server", *words])
        self.ask("DBSIZE")

    def _answers(self, url):
        assert all(process.popen.poll() is None for process in self.processes), self.log
        try:
            return self.http.get(f"{url}/readyz").status_code == 200
        except httpx.TransportError:
            return False
