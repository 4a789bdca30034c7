"""The two feeds side by side, on a server whose binlog is on: what they cost writers, and how soon a change shows."""

import contextlib
import itertools
import random
import statistics
import struct
import subprocess
import threading
import time

from pymysql.constants import COMMAND

from latency import timed
from scene import catch_up, cpu_seconds, peak_megabytes, until
from servers import FEEDS, Database

ROWS, BULK, SAMPLES, ROUNDS = 1_000_000, 100_000, 1000, 5
BARE, BASELINE = "a bare stream", "the baseline's "


class Bench:
    def __init__(self, stack):
        self.stack, self.sql = stack, Database(stack.with_binlog(), "feeds")
        self.feeds = FEEDS + [BASELINE + feed for feed in FEEDS if stack.options.baseline]
        self.sql.add_shops(ROWS)
        self.sql(f"CREATE TABLE unserved (PRIMARY KEY (id)) SELECT * FROM tb_shop WHERE id <= {BULK}")
        # A loop inside the server writes faster than any client can.
        for table in ("tb_shop", "unserved"):
            self.sql(f"""CREATE PROCEDURE change_{table}(commits INT, size INT) WHILE commits > 0 DO
                             SET commits = commits - 1, @first = 1 + commits * size % {BULK};
                             UPDATE {table} SET sold = sold + 1 WHERE id >= @first AND id < @first + size;
                         END WHILE""")

    @contextlib.contextmanager
    def following(self, feed):
        """Gives a running node, if that is one of the feeds."""
        with self.stack.scope():
            if feed == BARE:
                self.discard_binlog()
            node = feed in self.feeds and self.stack.node(
                self.sql.server.port, migrates=False, redis=dict(prefix=f"feeds{self.feeds.index(feed)}:"),
                mysql=dict(database=self.sql.name, feed=feed.removeprefix(BASELINE)))
            if node:
                node.program = node.program if feed in FEEDS else self.stack.options.baseline
                catch_up(node.migrate().start(awaits_keeper=False))
            yield node
            if node:
                node.stop()
                node.run("migrate", "--remove")

    def discard_binlog(self):
        """Has the server send it, as to any replica, and cat throw it away."""
        connection, (file, offset, *_) = self.sql.connect(), self.sql("SHOW MASTER STATUS")[0]
        connection.query("SET @master_binlog_checksum = 'NONE', @mariadb_slave_capability = 4")
        connection._execute_command(COMMAND.COM_BINLOG_DUMP, struct.pack("<IHI", offset, 0, 99) + file.encode())
        self.stack.callback(self.sql, f"KILL {connection.thread_id()}")
        self.stack.callback(subprocess.Popen("cat", stdin=connection._sock, stdout=subprocess.DEVNULL).kill)

    def one_by_one(self, count):
        for id in range(1, count + 1):
            self.sql("UPDATE tb_shop SET sold = sold + 1 WHERE id = %s", id)

    def durably(self, count):
        self.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 1, GLOBAL sync_binlog = 1")
        self.one_by_one(count)
        self.sql("SET GLOBAL innodb_flush_log_at_trx_commit = 2, GLOBAL sync_binlog = 0")

    def until_shown(self, node, id):
        sold = self.sql.value("SELECT sold FROM tb_shop WHERE id = %s", id)
        return until(lambda: node.shop(id).data["sold"] == sold)


def cost_to_writers(bench):
    writers = {f"One UPDATE of {BULK:,} rows": lambda: bench.sql(f"CALL change_tb_shop(1, {BULK})"),
               "1,000 commits of one row, each synced to disk": lambda: bench.durably(1000),
               "5,000 commits of one row, not synced": lambda: bench.one_by_one(5000),
               "30,000 such from a loop inside the server": lambda: bench.sql("CALL change_tb_shop(30000, 1)"),
               "The same in a table that is not served": lambda: bench.sql("CALL change_unserved(30000, 1)")}
    contenders = [None, *bench.feeds, BARE]
    times = {(name, feed): [] for name in writers for feed in contenders}
    for run in range(max(len(contenders), 8)):
        for feed in contenders[run % len(contenders):] + contenders[:run % len(contenders)]:
            with bench.following(feed) as node:
                for name, write in writers.items():
                    time.sleep(0.5)
                    times[name, feed].append(timed(write))
                    if node:
                        catch_up(node)
    print("| Writer | No shopcache | " + " | ".join(contenders[1:]) + " |")
    for name in writers:
        ratios = [statistics.quantiles((own / base for own, base in zip(times[name, feed], times[name, None])), n=4)
                  for feed in contenders[1:]]
        print(f"| {name} | {statistics.median(times[name, None]):.0f} ms | "
              + " | ".join(f"{middle:.2f} ({low:.2f} to {high:.2f})" for low, middle, high in ratios) + " |")


def delays(bench, node, chance):
    """The writes keep to a timetable. A pause after the last change has shown would be in step with the polls."""
    due = time.monotonic()
    for _ in range(SAMPLES // ROUNDS):
        node.shop(7)
        due += chance.uniform(0.07, 0.12)
        time.sleep(max(due - time.monotonic(), 0))
        bench.sql.rename(7, new := str(chance.random()))
        began = time.perf_counter()
        while node.shop(7).name != new:
            time.sleep(0.0005)
        yield (time.perf_counter() - began) * 1000


def delay(bench):
    times = {feed: [] for feed in bench.feeds}
    for run, feed in itertools.product(range(ROUNDS), bench.feeds):
        with bench.following(feed) as node:
            times[feed] += delays(bench, node, random.Random(run))
    for feed in bench.feeds:
        percentiles = statistics.quantiles(times[feed], n=100)
        print(f"With {feed}, a plain SQL change shows after {percentiles[49]:.1f} ms at the median and "
              f"{percentiles[98]:.1f} ms at the 99th percentile")


def flat_out(bench, node, table, commits, size):
    keeper, is_over, lags = node.pids("keeper")[0], threading.Event(), [0]

    def watch():
        while not is_over.wait(0.05):
            lags.append(node.metric("feed_lag_seconds"))

    node.wait_for_health(seconds=600)
    (watcher := threading.Thread(target=watch)).start()
    flushes, cpu = node.metric("sweeps_total"), cpu_seconds(keeper)
    seconds = timed(lambda: bench.sql(f"CALL change_{table}({commits}, {size})")) / 1000
    node.catch_up()
    is_over.set()
    watcher.join()
    print(f"  {commits:,} commits of {size:,} in {table}, {commits * size / seconds:,.0f} rows a second: "
          f"lag {max(lags):.2f} s at most, {node.metric('sweeps_total') - flushes:.0f} flushes, "
          f"{100 * (cpu_seconds(keeper) - cpu) / seconds:.0f}% of a core in the keeper")


def feeds(stack):
    bench = Bench(stack)
    delay(bench)
    cost_to_writers(bench)
    for feed in FEEDS:
        with bench.following(feed) as node:
            print(f"With feed = {feed}:")
            keeper = node.pids("keeper")[0]
            cpu = cpu_seconds(keeper)
            time.sleep(5)
            print(f"  idle: {100 * (cpu_seconds(keeper) - cpu) / 5:.1f}% of a core in the keeper")
            for table in ("tb_shop", "unserved"):
                for commits, size in ((100_000, 1), (1000, 1000)):
                    flat_out(bench, node, table, commits, size)
        with bench.following(feed) as node:
            keeper = node.pids("keeper")[0]
            before, _ = peak_megabytes(keeper), node.shop(ROWS)
            bench.sql("UPDATE tb_shop SET sold = sold + 1")
            print(f"  one transaction of {ROWS:,} rows shows after {bench.until_shown(node, ROWS):.2f} s; "
                  f"the keeper's peak memory goes from {before:.0f} to {peak_megabytes(keeper):.0f} MiB")
