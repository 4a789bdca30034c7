"""A shopcache node behind its own nginx, with the shipped nginx configuration."""

import getpass
import os
import re
import signal
import subprocess
import time
import types
from pathlib import Path

from client import TOKEN, FastCGI, Pending
from servers import BUILD, MODULE, ROOT, USES_MODULE, Server, accepts, program, wait_until

# Long timeouts, so that a busy machine is not taken for a fault.
PATIENT = dict(redis=dict(timeout="10s"), mysql=dict(timeout="20s", max_lag="1m"))

# The section that /shop-type/list, and so the site's home page, needs.
SHOP_TYPES = {"shop-type": dict(table="tb_shop_type", columns="*")}

FIRST_PASS = "has made its first pass"


def shopcache(*arguments, **options):
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    result = subprocess.run([BUILD / "shopcache", *map(str, arguments)], capture_output=True,
                            timeout=120, **options)
    assert result.returncode in (0, 1, 2) and "Sanitizer" not in str(result.stderr), result.stderr
    return result


class Nginx(Server):
    def configure(self, socket, shelf=None):
        subprocess.run([ROOT / "scripts/private-nginx", self.folder, str(self.port), socket,
                        *([MODULE, shelf] if shelf else [])], check=True)
        return self

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def use_microcache(self):
        self.edit("shopcache/site.conf", "#fastcgi_cache_path /var/lib/nginx/shopcache", "fastcgi_cache_path cache")
        self.edit("shopcache/site.conf", "#include", "include")

    def start(self):
        return self.spawn([program("nginx"), "-p", self.folder, "-c", "nginx.conf"],
                          lambda: accepts(self.port))


class Node(Server):
    """Keyword arguments are sections; `shop` is [entity shop], and "list x" is [list x].
    None unsets a key or a section."""

    program = BUILD / "shopcache"

    def __init__(self, folder, redis_port, mysql_port, database, module=USES_MODULE, **sections):
        super().__init__(folder)
        self.socket, self.config = folder / "socket", folder / "shopcache.conf"
        self.response_file = folder / "shelf" if module else None
        self.nginx = Nginx(folder / "nginx").configure(self.socket, self.response_file)
        self.allowed, self.connections = [], []
        # The audit is off, because tests plant entries that MySQL does not have.
        # Promotion is off, or polling would make an id hot, and its refresh would hide a missed revocation.
        self.sections = {
            "server": dict(listen=self.socket, workers=2, user=getpass.getuser(), token=TOKEN),
            "redis": dict(address=f"127.0.0.1:{redis_port}", **PATIENT["redis"]),
            "mysql": dict(address=f"127.0.0.1:{mysql_port}", user="root", database=database, **PATIENT["mysql"]),
            "local": dict(file=self.response_file),
            "shop": dict(table="tb_shop", columns="*", writable="on", not_found="店铺不存在!",
                         lock_ttl="30s", lock_wait="20s", audit_every="off", hot_rate="off"),
        }
        self.configure(**sections)

    def configure(self, **sections):
        for name, settings in sections.items():
            self.sections.setdefault(name, {}).update(settings or {})
            if settings is None:
                del self.sections[name]
        lines = []
        for name, settings in self.sections.items():
            is_fixed = name in ("server", "redis", "mysql", "local") or " " in name
            lines.append(f"[{name}]" if is_fixed else f"[entity {name}]")
            lines += [f"{key} = {value}" for key, value in settings.items() if value is not None]
        self.config.write_text("\n".join(lines) + "\n")

    def use(self, text):
        """Takes a whole file, such as `init` prints, and adds the long timeouts."""
        for name, settings in PATIENT.items():
            lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
            text = text.replace(f"[{name}]\n", f"[{name}]\n{lines}")
        self.config.write_text(text)
        return self

    def use_response_file(self, path):
        """Moves [local] file, for both programs."""
        self.nginx.edit("shopcache/pass.conf", str(self.response_file), str(path))
        self.response_file = path
        self.configure(local=dict(file=path))

    def start(self, awaits_keeper=True, **options):
        """It also waits for the keeper, which the workers do for only 2 s."""
        start = len(self.log) if self.process else 0
        lines = ["ready on", FIRST_PASS] if awaits_keeper else ["ready on"]
        self.spawn([self.program, "serve", "-c", self.config],
                   lambda: all(line in self.log[start:] for line in lines), **options)
        if not self.nginx.process:
            self.nginx.start()
        return self

    def stop(self, how=signal.SIGTERM):
        return super().stop(how)

    def close(self):
        """Stops everything, and fails if the log has a line that the test did not allow."""
        for connection in self.connections:
            connection.close()
        self.nginx.stop(signal.SIGTERM)
        self.stop()
        lines = self.log.splitlines() if self.process else []
        expected = re.compile("|".join([r"\] info: ", *self.allowed]))
        unexpected = [line for line in lines if not expected.search(line)]
        assert not unexpected, "\n".join([*unexpected, "The whole log:", self.log])

    def allow_log(self, *patterns):
        self.allowed += patterns

    def wait_for_log(self, pattern, count=1):
        self.allow_log(pattern)
        wait_until(lambda: len(re.findall(pattern, self.log)) >= count)

    def run(self, command, *arguments, status=0, **options):
        result = shopcache(command, "-c", self.config, *arguments, **options)
        assert result.returncode == status, (result.stdout, result.stderr)
        return result.stdout + result.stderr

    def preload(self, *names):
        """Builds a library of those files of preload/, and returns an environment that loads it."""
        library = self.folder / f"{names[0]}.so"
        subprocess.run([program("cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        *(ROOT / f"tests/system/preload/{name}.c" for name in names)], check=True)
        return {**os.environ, "LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def migrate(self):
        self.run("migrate")
        return self

    def pids(self, role):
        """Only the master's living children: in a long run, other processes inherit old numbers."""
        roles = {int(pid): name for name, pid in re.findall(r"started (\w+) (\d+)", self.log)}
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True).stdout.split()
        return [pid for pid in map(int, children) if roles.get(pid) == role and is_running(pid)]

    def kill(self, role):
        victims = self.pids(role)
        self.allow_log("was killed by signal 9")
        signal_all(victims, signal.SIGKILL)
        wait_until(lambda: len(set(self.pids(role)) - set(victims)) == len(victims))

    def pause(self, role):
        """Stops those processes until `.resume()` is called on the result."""
        pids = self.pids(role)
        signal_all(pids, signal.SIGSTOP)
        wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
        return types.SimpleNamespace(resume=lambda: signal_all(pids, signal.SIGCONT))

    def send(self, method, path, body=None, headers=None):
        if headers is None and (method not in ("GET", "HEAD") or "/admin" in path):
            headers = {"Authorization": f"Bearer {TOKEN}"}
        return Pending(self.nginx.port, method, path, body, headers)

    def request(self, method, path, body=None, headers=None):
        return self.send(method, path, body, headers).result()

    def get(self, path, headers=None):
        return self.request("GET", path, None, headers)

    def shop(self, id):
        return self.get(f"/shop/{id}")

    def put(self, **fields):
        return self.request("PUT", "/shop", fields)

    def rename(self, id, name):
        assert self.put(id=id, name=name).json == {"success": True}

    def connect(self):
        self.connections.append(FastCGI(self.socket))
        return self.connections[-1]

    def connect_to_each_worker(self):
        """Stops the other workers while each one accepts."""
        workers, connections = self.pids("worker"), []
        for chosen in workers:
            others = [pid for pid in workers if pid != chosen]
            signal_all(others, signal.SIGSTOP)
            wait_until(lambda: all(state_of(pid) == "T" for pid in others))
            connections.append(self.connect())
            connections[-1].get("/healthz")
            signal_all(others, signal.SIGCONT)
        return connections

    def reload(self):
        start = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        outcome = wait_until(lambda: re.search(r"(reloaded|the reload is (refused|undone)).*\n", self.log[start:]))
        assert outcome[1] == "reloaded", outcome[0]
        wait_until(lambda: FIRST_PASS in self.log[start:])

    def wait_for_health(self, redis="up", mysql="up", seconds=20):
        """With both up, also for a round: Redis can answer before its checkpoint has caught up."""
        def states():
            parts = self.get("/readyz").json.get("data", {})
            # An entity that is bypassed is not yet what a test means by "up".
            return "recovering" if parts.get("redis") == "up" and "bypassed" in parts else parts.get("redis"), \
                parts.get("mysql")
        try:
            wait_until(lambda: states() == (redis, mysql), seconds)
            if redis == mysql == "up":
                self.wait_for_round()
                wait_until(lambda: states() == (redis, mysql), seconds)
        except AssertionError:
            raise AssertionError(f"{self.get('/readyz')}\n{self.log[-3000:]}") from None

    def wait_for_round(self):
        """Until the node, if it runs, has followed all that has committed by now."""
        began = time.monotonic()
        if self.process and self.process.poll() is None:
            wait_until(lambda: time.monotonic() - began > self.metric("feed_lag_seconds") + 0.002)

    def metric(self, name):
        lines = self.get("/metrics").body.decode().splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines)["shopcache_" + name])


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return None


def is_running(pid):
    return state_of(pid) not in (None, "Z")


def signal_all(pids, number):
    for pid in pids:
        os.kill(pid, number)
