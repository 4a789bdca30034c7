"""Counts the reads that miss a write which was acknowledged before them, while wrk keeps the contender busy."""

import contextlib
import http.client
import itertools
import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from client import TOKEN
from wrk import command

CLIENTS, CHECKED_READS = 20, 20_000

# They only grow, from one contender to the next too.
VERSIONS = itertools.count(1_000_000)


def count_stale(entrant, shops):
    """More clients, with the same Zipf ids and 1% writes. Only they write `comments`, one at a time."""
    weights = list(itertools.accumulate(1 / id for id in range(1, shops + 1)))
    acknowledged, writing = {}, threading.Lock()

    def check(seed):
        ids = random.Random(seed).choices(range(1, shops + 1), cum_weights=weights, k=CHECKED_READS // CLIENTS + 10)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", entrant.port)) as client:
            def ask(*request):
                client.request(*request)
                response = json.load(client.getresponse())
                assert response["success"], response
                return response.get("data")

            stale = 0
            for n, id in enumerate(ids):
                if n % 101 != seed * 5:
                    stale += acknowledged.get(id, 0) > ask("GET", f"/shop/{id}")["comments"]
                    continue
                with writing:
                    version = next(VERSIONS)
                    ask("PUT", "/shop", json.dumps(dict(id=id, comments=version)), {"Authorization": f"Bearer {TOKEN}"})
                    acknowledged[id] = version
            return stale

    with (subprocess.Popen(command(entrant.port, 3600, 64, entrant.load), stdout=subprocess.DEVNULL) as load,
          ThreadPoolExecutor(CLIENTS) as pool):
        try:
            time.sleep(1)
            return sum(pool.map(check, range(CLIENTS)))
        finally:
            load.terminate()
