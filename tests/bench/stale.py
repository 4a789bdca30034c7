"""Counts the reads that miss their own client's writes, while wrk keeps the contender busy."""

import contextlib
import http.client
import itertools
import json
import random
import subprocess
import time

from client import TOKEN
from wrk import command

CHECKED_READS = 20_000

# They only grow, from one contender to the next too.
VERSIONS = itertools.count(1_000_000)


def count_stale(entrant, shops):
    """One more client, with the same Zipf ids and share of writes. Only it writes `comments`."""
    ids = random.Random(1).choices(range(1, shops + 1), [1 / id for id in range(1, shops + 1)], k=CHECKED_READS)
    writes, written, stale = random.Random(2), {}, 0
    with (subprocess.Popen(command(entrant.port, 3600, 64, entrant.load), stdout=subprocess.DEVNULL) as load,
          contextlib.closing(http.client.HTTPConnection("127.0.0.1", entrant.port)) as client):
        def ask(*request):
            client.request(*request)
            answer = json.load(client.getresponse())
            assert answer["success"], answer
            return answer.get("data")

        try:
            time.sleep(1)
            for n, id in enumerate(ids):
                if n % 99 == 0:
                    changed = writes.choice(ids)
                    written[changed] = next(VERSIONS)
                    ask("PUT", "/shop", json.dumps(dict(id=changed, comments=written[changed])),
                        {"Authorization": f"Bearer {TOKEN}"})
                stale += ask("GET", f"/shop/{id}")["comments"] < written.get(id, 0)
        finally:
            load.terminate()
    return stale
