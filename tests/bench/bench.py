"""Measures a hot read against the FastCGI ceiling, through nginx, in alternating runs of wrk."""

import argparse
import contextlib
import re
import signal
import statistics
import subprocess
import tempfile
from pathlib import Path

from client import Pending
from node import Nginx, Node
from servers import BUILD, Database, MySQL, Redis, Server, program


def measure(port, seconds):
    output = subprocess.run(
        [program("wrk"), "-t1", "-c64", f"-d{seconds}s", f"http://127.0.0.1:{port}/shop/1"],
        check=True, capture_output=True, text=True).stdout
    assert "Non-2xx" not in output and "Socket errors" not in output, output
    return float(re.search(r"Requests/sec:\s*(\S+)", output)[1])


def start_ceiling(stack, folder, answer):
    """It sends the same headers and body as `answer`, behind the same nginx configuration."""
    ceiling = Server(folder)
    head = "".join(f"{name}: {value}\r\n" for name, value in answer.headers.items())
    (folder / "response").write_bytes(head.encode() + b"\r\n" + answer.body)
    stack.callback(ceiling.stop)
    ceiling.spawn([BUILD / "tests/bench/ceiling", folder / "socket", 2, "response"],
                  (folder / "socket").exists)
    nginx = Nginx(folder / "nginx").configure(folder / "socket").start()
    stack.callback(nginx.stop, signal.SIGTERM)
    return nginx


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=4)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="shopcache-")))
        mysql, redis = MySQL(folder / "mysql").start(), Redis(folder / "redis").start()
        stack.callback(mysql.stop)
        stack.callback(redis.stop)
        node = Node(folder / "node", redis.port, mysql.port, Database(mysql).name, shop=dict(pin=1))
        stack.callback(node.close)
        node.run("migrate")
        node.start().shop(1)
        answer = node.connect().get("/shop/1")
        ports = {"ceiling": start_ceiling(stack, folder / "ceiling", answer).port,
                 "shopcache": node.nginx.port}
        rates = {name: [] for name in ports}
        for _ in range(options.runs):
            for name, port in ports.items():
                assert Pending(port, "GET", "/shop/1").result().body == answer.body
                rates[name].append(measure(port, options.seconds))
    for name, runs in rates.items():
        print(f"{name:10} {statistics.median(runs):8,.0f} req/s ({min(runs):,.0f} to {max(runs):,.0f})")
    ratio = statistics.median(rates["shopcache"]) / statistics.median(rates["ceiling"])
    print(f"A hot read of {len(answer.body)} bytes reaches {ratio:.2f} of the ceiling.")


if __name__ == "__main__":
    main()
