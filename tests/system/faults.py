"""The faults of the chaos run. Each is a context in which it holds.

The traffic reads and writes tb_shop. A fault that brings old rows back in some other way uses a table
or an id that the traffic leaves alone, and checks the responses itself.
"""

import contextlib
import functools
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from time import monotonic as now

from redis import ResponseError

from history import FEED_DELAY, IDS, RECOVERY, Fault
from node import signal_all
from servers import MYSQL8, program, wait_until
from topologies import Cluster
from traffic import wait_for_recovery

BULK_ROWS = 52_000
QUIET_ID = 50

# What each feed asks MySQL in every pass. A keeper that waits for the reply applies no change.
FEED_POLL = "position IS NULL|Binlog._snapshot|SHOW (MASTER|BINARY LOG) STATUS"

ENTITIES = dict(bulk=dict(table="bulk", columns="id, v", dialect="hm-dianping", hot_rate="off", audit_every="off"),
                docs=dict(table="docs", columns="*", pin="1-4", hot_ttl="2s", hot_rate="off", audit_every="off"))


def prepare(sql, needs_bulk):
    if needs_bulk:
        sql.add_shops(BULK_ROWS)
    sql("""CREATE TABLE bulk (id INT PRIMARY KEY, v DECIMAL(10,2), w INT) SELECT id, 0 v, 7 w FROM tb_shop;
           DELETE FROM tb_shop WHERE id > 60;
           CREATE TABLE docs (id INT PRIMARY KEY, v LONGTEXT) SELECT id, REPEAT('x', 1000000) v FROM tb_shop
           WHERE id <= 12""")


def insist(command, *arguments):
    """Runs an operator's command again if it has timed out, as it may on a busy machine."""
    for _ in range(10):
        try:
            return command(*arguments)
        except AssertionError as error:
            if "no reply in time" not in str(error):
                raise
    return command(*arguments)


def fault(part=None):
    """Makes a fault of a generator. One that names a part is excused as history.py says."""
    def decorate(steps):
        @functools.wraps(steps)
        @contextlib.contextmanager
        def run(self, *arguments):
            began = now()
            with contextlib.contextmanager(steps)(self, *arguments):
                yield
            if part:
                self.traffic.faults.append(Fault(part, began, now()))
        return run
    return decorate


class Faults:
    def __init__(self, traffic, chance, redis, to_mysql, rival):
        self.traffic, self.nodes, self.sql, self.chance = traffic, traffic.nodes, traffic.sql, chance
        self.has_triggers = self.sql.feed == "triggers"
        self.redis, self.to_mysql, self.rival = redis, to_mysql, rival
        self.max_age, self.max_lag = traffic.workload.max_age, traffic.workload.max_lag
        # A fault holds for up to about a second. One that a timeout has to end holds for this much more.
        self.until_timeout = traffic.workload.mysql_timeout - 1

    def of_servers(self):
        """Any two of these that are for different parts may come together."""
        deck = {("worker", "killed"): lambda: self.kill("worker"), ("keeper", "killed"): lambda: self.kill("keeper"),
                ("Redis", "fails over and back"): self.fail_over, ("Redis", "full"): self.fill_redis,
                ("Redis", "evicts pins"): self.evict_pins, ("Redis", "backed up"): self.back_up,
                ("clock", "stepped"): self.step_clock, ("MySQL", "cut off past max_lag"): self.outlast_max_lag}
        deck |= {(part, how): functools.partial(self.interrupt, part, how)
                 for part in ("Redis", "MySQL") for how in ("restarted", "cut off", "frozen")}
        if isinstance(self.redis, Cluster):
            deck["Redis", "moves slots"] = self.move_slots
        if not self.has_triggers:
            deck |= {("MySQL", each.__name__): each for each in (self.silence_stream, self.purge_binlog)}
        return deck

    def of_snapshots(self):
        return {("data", each.__name__): each for each in (
            self.shorten_ttl, self.purge, self.publish_column, self.restore_dump, self.start_rival)}

    def of_tables(self):
        return {("data", each.__name__): each for each in (
            self.swap_table, self.lose_trigger if self.has_triggers else self.log_statement, self.narrow_decimal,
            self.update_in_bulk, self.lock_table, self.lock_row, self.read_large_rows)}

    def moment_of(self, part):
        self.traffic.faults.append(Fault(part, now(), now()))

    def expect(self, path, field, value, within):
        """Every node gives that value in time, and still does once it reads Redis again."""
        for node in self.nodes:
            wait_until(lambda: node.get(path).json.get("data", {}).get(field) == value, within)
        self.sql.wait_for_backlog(entity=path.split("/")[1])
        for node in self.nodes:
            wait_for_recovery(node)
            assert node.get(path).data.get(field) == value

    def reload_all(self, **sections):
        for node in self.nodes:
            node.configure(**sections)
            insist(node.reload)

    def any_primary(self):
        return self.chance.choice([*self.redis.proxies])

    def save(self):
        """A restart of Redis goes back to this."""
        def has_saved(server):
            with contextlib.suppress(ResponseError):  # It may be saving for a replica.
                return server.client.save()
        for server in self.redis.proxies:
            wait_until(lambda: has_saved(server))

    def go_back(self):
        for server in self.redis.proxies:
            with self.stop_server("Redis", server.stop, server.start):
                pass

    @contextlib.contextmanager
    def stop_server(self, part, begin, end):
        began = now()
        begin()
        try:
            yield
        finally:
            end()
            self.traffic.faults.append(Fault(part, began, now()))

    @fault()
    def interrupt(self, part, how):
        server = self.sql.server if part == "MySQL" else self.any_primary()
        proxy = self.redis.proxies.get(server, self.to_mysql)
        steps = {"restarted": (server.stop, server.start), "cut off": (proxy.refuse, proxy.restore),
                 "frozen": [functools.partial(server.process.send_signal, each)
                            for each in (signal.SIGSTOP, signal.SIGCONT)]}
        with self.stop_server(part, *steps[how]):
            time.sleep(self.until_timeout if (part, how) == ("MySQL", "frozen") else 0)
            yield

    @fault()
    def outlast_max_lag(self):
        """The plain-SQL writers go on, so the responses have to say fwd=stale."""
        with self.stop_server("MySQL", self.to_mysql.refuse, self.to_mysql.restore):
            time.sleep(self.max_lag + 0.5)
            yield

    @fault()
    def kill(self, role):
        with contextlib.suppress(ProcessLookupError):
            signal_all(self.chance.choice(self.nodes).pids(role)[:1], signal.SIGKILL)
        self.moment_of(role)
        yield

    @fault("Redis")
    def fail_over(self):
        with self.redis.failed_over(self.any_primary()):
            yield

    @fault("Redis")
    def move_slots(self):
        slots = {self.redis.slot(id): id for id in self.chance.sample(IDS, 4)}
        moves = [self.redis.begin_move(id) for id in slots.values()]
        for move_keys, _ in moves:
            move_keys()
        yield
        for _, finish in moves:
            finish()

    @fault()
    def fill_redis(self):
        client = self.any_primary().client
        client.config_set("maxmemory", 1)
        yield
        client.config_set("maxmemory", 0)

    @fault()
    def evict_pins(self):
        for client, key in (self.redis.locate("cache:shop:hot", id) for id in range(1, 9)):
            client.delete(key)
        yield

    @fault()
    def back_up(self):
        server = self.any_primary()
        subprocess.run([program("redis-cli"), "-p", str(server.port), "--rdb", server.folder / "copy"],
                       check=True, capture_output=True)
        yield

    @fault()
    def step_clock(self):
        clock, seconds = self.chance.choice(self.nodes).clock, self.chance.choice([-86_400, 86_400])
        clock.step(seconds)
        yield
        clock.step(-seconds)

    @fault()
    def shorten_ttl(self):
        """The log is kept for the longest TTL of any entity or query."""
        usual = {name: {key: settings.get(key) for key in (("ttl",) if "sql" in settings else ("ttl", "null_ttl"))}
                 for name, settings in self.nodes[0].sections.items() if settings.keys() & {"table", "sql"}}
        self.reload_all(**{name: dict.fromkeys(settings, "1s") for name, settings in usual.items()})
        if self.has_triggers:
            last = self.sql.value("SELECT MAX(seq) FROM shopcache_changes")
            wait_until(lambda: (self.sql.value("SELECT MIN(seq) FROM shopcache_changes") or 0) > last, 60)
        self.go_back()
        yield
        self.reload_all(**usual)

    @fault()
    def purge(self):
        for what in ([2], ["--all"]):
            client, key = self.redis.locate("cache:bulk", 2)
            client.set(key, '{"id":2,"v":-1}')
            self.save()
            insist(self.nodes[0].run, "purge", "bulk", *what)
            self.expect("/bulk/2", "v", self.sql.value("SELECT v FROM bulk WHERE id = 2"), FEED_DELAY)
            self.go_back()
            self.expect("/bulk/2", "v", self.sql.value("SELECT v FROM bulk WHERE id = 2"), FEED_DELAY)
        insist(self.nodes[0].run, "purge", "fed", "--all")
        yield

    @fault()
    def publish_column(self):
        self.expect("/bulk/3", "w", None, 20)
        self.save()
        self.reload_all(bulk=dict(columns="id, v, w"))
        wait_until(lambda: all(len(node.pids("worker")) == 2 for node in self.nodes))
        self.go_back()
        self.expect("/bulk/3", "w", 7, 0)
        yield
        self.reload_all(bulk=dict(columns="id, v"))

    @fault()
    def restore_dump(self):
        """The change table goes back. The rows go forward, since the checker knows no other way."""
        old_log = self.sql.dump("shopcache_changes", "shopcache_heads") if self.has_triggers else "DO 0"
        self.traffic.wait_for_writes(10)
        with self.traffic.replacing_all():
            began = now()
            self.sql(f"{old_log}; {self.sql.dump('tb_shop', rows_from='tb_new')}; DROP TABLE tb_new")
            self.traffic.faults.append(Fault("restore", began, now()))
            if not self.has_triggers and max(self.traffic.workload.spans) * len(IDS) >= BULK_ROWS:
                self.moment_of("keeper")  # Decoding it may take max_lag, so reads may be marked stale.
        yield

    @fault()
    def start_rival(self):
        assert "prefix" in self.rival.run("serve", status=2)
        yield

    @fault()
    def swap_table(self):
        with self.traffic.replacing_all():
            self.sql("RENAME TABLE tb_shop TO tb_old, tb_new TO tb_shop")
            if self.has_triggers:
                self.moment_of("triggers")
        time.sleep((FEED_DELAY + self.max_age) * self.has_triggers)
        yield
        self.nodes[0].migrate()
        self.sql("DROP TABLE tb_old")

    @fault()
    def lose_trigger(self):
        self.moment_of("triggers")
        self.sql("DROP TRIGGER shopcache_fed_update; DROP TRIGGER shopcache_shop_update")
        time.sleep(FEED_DELAY + self.max_age)  # Until the writes that have no record are owed.
        yield
        self.nodes[0].migrate()

    @fault()
    def log_statement(self):
        with self.traffic.replacing_all(), self.sql.connect() as connection:
            connection.cursor().execute("SET binlog_format = STATEMENT")
            connection.cursor().execute("REPLACE INTO tb_shop SELECT * FROM tb_new")
        yield
        self.sql("DROP TABLE tb_new")

    @fault("keeper")
    def silence_stream(self):
        self.to_mysql.forget_links_that_sent(b"BINLOG DUMP")
        time.sleep(self.until_timeout)
        yield

    @fault("keeper")
    def purge_binlog(self):
        """The streams are silent meanwhile, so the nodes' positions go with the old files."""
        self.to_mysql.forget_links_that_sent(b"BINLOG DUMP")
        self.sql("FLUSH BINARY LOGS")
        time.sleep(0.1)
        self.sql("PURGE BINARY LOGS BEFORE NOW() + INTERVAL 1 DAY")
        time.sleep(self.until_timeout)
        yield

    @fault()
    def narrow_decimal(self):
        """The ALTER first has to wait for a transaction."""
        self.sql("UPDATE bulk SET v = 9.75 WHERE id = 4")
        self.expect("/bulk/4", "v", 9.75, self.max_lag)
        with ThreadPoolExecutor() as pool, self.sql.connect() as altering, self.sql.connect() as reader:
            reader.cursor().execute("BEGIN")
            reader.cursor().execute("SELECT * FROM bulk LIMIT 1")
            alter = pool.submit(altering.cursor().execute, "ALTER TABLE bulk MODIFY v DECIMAL(10,0)")
            yield
            reader.commit()
            alter.result()
        self.expect("/bulk/4", "v", 10, RECOVERY + self.max_age)
        self.sql("ALTER TABLE bulk MODIFY v DECIMAL(10,2)")

    @fault()
    def update_in_bulk(self):
        value = self.chance.randrange(1000)
        with self.sql.connect() as writer:
            writer.cursor().execute("BEGIN")
            writer.cursor().execute("UPDATE bulk SET v = %s", [value])
            for node in self.nodes:
                node.get(f"/bulk/{BULK_ROWS}")
            yield
            writer.commit()
        if not self.has_triggers:  # The binlog is one stream, so later writes wait until this one is decoded.
            self.moment_of("keeper")
        proxy = self.redis.proxies[self.any_primary()]
        with self.stop_server("Redis", proxy.freeze, proxy.restore):
            time.sleep(0.3)
        self.expect(f"/bulk/{BULK_ROWS}", "v", value, self.max_lag)

    @fault()
    def lock_table(self):
        began = now()
        with self.sql.connect() as holder:
            holder.cursor().execute("LOCK TABLES bulk WRITE")
            pending = [node.send("GET", f"/bulk/{self.chance.randrange(BULK_ROWS)}") for node in self.nodes * 8]
            yield
        assert {each.result().status for each in pending} <= {200, 404, 503}
        if MYSQL8 and self.has_triggers:  # There it locks the change table too.
            self.traffic.faults.append(Fault("keeper", began, now()))

    @fault()
    def lock_row(self):
        with self.sql.connect() as holder:
            holder.cursor().execute("BEGIN")
            holder.cursor().execute("SELECT * FROM tb_shop WHERE id = %s FOR UPDATE", [QUIET_ID])
            pending = [node.send("PUT", "/shop", {"id": QUIET_ID, "sold": 1}) for node in self.nodes * 25]
            assert {node.put(id=QUIET_ID + 1, sold=1).status for node in self.nodes} == {200}
            yield
        assert {each.result().status for each in pending} <= {200, 503}

    @fault()
    def read_large_rows(self):
        pending = [node.send("HEAD", f"/docs/{id}") for node in self.nodes for id in range(1, 13)]
        assert {each.result().status for each in pending} <= {200, 503}
        yield
