"""The binlog's rows against random tables of every column type. TYPES_SEED and TYPES_TABLES vary them."""

import itertools
import os
import random
import urllib.parse

import pytest

from items import settle, undecoded
from servers import MYSQL8

SEED, TABLES = int(os.environ.get("TYPES_SEED", 1)), int(os.environ.get("TYPES_TABLES", 8))
LABELS = ["a", "it's", "B c", "茶", "x)", "9"]
INTEGERS = dict(TINYINT=8, SMALLINT=16, MEDIUMINT=24, INT=32, BIGINT=64)


def digits(chance, count):
    return "".join(chance.choices(chance.choice(["0019", "0123456789"]), k=count))


def integer(chance, name, bits):
    sign = chance.choice(["", " UNSIGNED", " UNSIGNED ZEROFILL"])
    least, most = (0, 2 ** bits - 1) if sign else (-2 ** (bits - 1), 2 ** (bits - 1) - 1)
    return name + sign, lambda: chance.choice([least, most, 0, *[chance.randint(least, most)] * 2])


def decimal(chance):
    scale = chance.choice([0, 2, 9, chance.randint(1, 30)])
    whole = chance.choice([1, 9, 18, chance.randint(1, 35)])
    return f"DECIMAL({whole + scale},{scale})", lambda: (
        f"{chance.choice(['', '-'])}{digits(chance, chance.randint(1, whole))}.{digits(chance, scale) if scale else 0}")


def timed(chance, name, first_part):
    scale = chance.randint(0, 6)
    return f"{name}({scale})", lambda: (
        f"{first_part()}:{chance.randrange(60):02}:{chance.randrange(59):02}.{digits(chance, scale) if scale else 0}")


def text(chance, name, longest):
    charset, letters = chance.choice([("utf8mb4", "aB %,é茶😀'"), ("utf8mb3", "aB é茶"),
                                      ("latin1", "aB éÿ"), ("gbk", "aB ")])
    return f"{name} CHARACTER SET {charset}", lambda: "".join(chance.choices(letters, k=chance.randint(1, longest)))


def exact_types(chance):
    """Each is a definition, and a function that makes values for it."""
    def date():
        return f"{chance.randint(1000, 9999)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"

    def uuid():
        version, end = chance.choice("147"), chance.choice(["0000", "12ab"])
        return f"{chance.getrandbits(48):012x}{version}{chance.getrandbits(12):03x}8{chance.getrandbits(44):011x}{end}"

    def binary(longest):
        return lambda: bytes(chance.choices(b"\0\0 a\xff", k=chance.randint(1, longest)))

    labels, bits = ", ".join("'" + label.replace("'", "''") + "'" for label in LABELS), chance.randint(1, 64)
    return [*(integer(chance, name, size) for name, size in INTEGERS.items()),
            decimal(chance), decimal(chance), (f"BIT({bits})", lambda: chance.getrandbits(bits)),
            ("YEAR", lambda: chance.choice([0, 1901, 2155, 2024])), ("DATE", date),
            timed(chance, "DATETIME", lambda: f"{date()} {chance.randrange(24):02}"),
            timed(chance, "TIME", lambda: chance.choice(["-00", "00", "-838", chance.randint(-837, 837)])),
            text(chance, "CHAR(9)", 9), text(chance, "CHAR(100)", 70), text(chance, "VARCHAR(9)", 9),
            text(chance, "VARCHAR(300)", 70), text(chance, chance.choice(["TINY", "", "MEDIUM", "LONG"]) + "TEXT", 30),
            ("BINARY(5)", binary(5)), ("VARBINARY(300)", binary(280)), ("BLOB", binary(9)),
            (f"ENUM({labels})", lambda: chance.randint(1, len(LABELS))),
            (f"SET({labels})", lambda: chance.randint(1, 2 ** len(LABELS) - 1)),
            *([] if MYSQL8 else [("UUID", uuid)])]


def other_types(chance):
    """Those that cannot name an entry, and have only to be stepped over. Their values are SQL."""
    return [("FLOAT", "RAND()"), ("DOUBLE", "RAND()"), (f"TIMESTAMP({chance.randint(0, 6)}) NULL", "NOW()"),
            ("JSON", "JSON_OBJECT('a', REPEAT('j', RAND() * 400))"), ("POINT", "POINT(RAND(), 2)"),
            ("LONGBLOB", "REPEAT('b', RAND() * 20000)"),
            *([] if MYSQL8 else [("INET6", "'::1'"), ("INET4", "'10.0.0.0'"), ("TEXT COMPRESSED", "REPEAT('c', 500)"),
                                 ("VARCHAR(255) COMPRESSED", "REPEAT('c', 200)")])]


class Table:
    """Each exact column has three values, and a list. Two of them are the key."""

    def __init__(self, sql, name, chance):
        self.sql, self.name, self.chance = sql, name, chance
        exact, others = chance.sample(exact_types(chance), 12), other_types(chance)
        if MYSQL8 and sql.value("SELECT VERSION()") >= "9":
            others.append(("VECTOR(3)", "STRING_TO_VECTOR('[1, 2, 3]')"))
        self.types = {f"c{n}": definition for n, (definition, _) in enumerate(exact + others)}
        self.values = {f"c{n}": [sql.connection.escape(make()) for _ in range(3)] for n, (_, make) in enumerate(exact)}
        self.exact = list(self.values)
        self.values |= {f"c{n}": [value] for n, (_, value) in enumerate(others, len(exact))}
        self.key = [column for column in self.exact
                    if not any(word in self.types[column] for word in ("TEXT", "BLOB", "300"))][:2]
        self.columns = chance.sample(list(self.types), len(self.types))
        sql(f"CREATE TABLE {name} ({', '.join(f'{column} {self.types[column]}' for column in self.columns)}, v INT, "
            "unused INT DEFAULT 0)")
        for n in range(3):
            sql(f"INSERT INTO {name} SET " + ", ".join(f"{each} = {self.values[each][n]}" for each in self.exact))
        ids = {column: self.encode(column) for column in self.exact}
        self.paths = [f"/{name}{column}/{id}" for column in self.exact for id in ids[column]]
        self.paths += [f"/{name}/{','.join(parts)}" for parts in itertools.product(*map(ids.get, self.key))]
        sql(f"TRUNCATE {name}; ALTER TABLE {name} ADD PRIMARY KEY ({', '.join(self.key)})")

    def encode(self, column):
        definition = self.types[column]
        encoded = f"HEX({column})" if "BINARY" in definition or "BLOB" in definition else \
            f"CONVERT({column}{' + 0' * ('BIT' in definition)} USING utf8mb4)"
        values = {value for value, in self.sql(f"SELECT {encoded} FROM {self.name}") if value}
        return [urllib.parse.quote(value, safe="") for value in sorted(values)]

    def sections(self):
        return {self.name: dict(table=self.name, columns="v", hot_rate="off", audit_every="off"),
                **{f"list {self.name}{column}": dict(entity=self.name, by=column) for column in self.exact}}

    def change(self):
        chance = self.chance
        values = {column: chance.choice(self.values[column] + ["NULL"] * (column not in self.key))
                  for column in self.columns}
        settings = [f"{column} = {value}" for column, value in values.items()]
        where = " AND ".join(f"{column} = {chance.choice(self.values[column])}" for column in self.key[:1])
        self.sql(chance.choice([
            *[f"REPLACE INTO {self.name} SET {', '.join(settings)}, v = {chance.randrange(10 ** 9)}"] * 3,
            f"UPDATE IGNORE {self.name} SET {', '.join(chance.sample(settings, 5))}, v = v + 1 ORDER BY v LIMIT 2",
            f"DELETE IGNORE FROM {self.name} WHERE {where} LIMIT 1"]))


@pytest.mark.slow
@pytest.mark.binlog
def test_every_column_type_names_the_entries_that_mysql_would(sql, start_node):
    """One change at a time, so that no other hides an id that was misread."""
    chance = random.Random(SEED)
    tables = [Table(sql, f"t{n}", chance) for n in range(TABLES)]
    sections = {name: settings for table in tables for name, settings in table.sections().items()}
    node = start_node(shop=None, local=dict(max_age="1h"), **sections)
    fleeting = {name: settings if " " in name else dict(settings, ttl="1ms", null_ttl="1ms")
                for name, settings in sections.items()}
    plain = start_node(shop=None, local=dict(size=0), redis=dict(prefix="plain:"), **fleeting)
    settle(node)
    cached, truth, flushes, before, changed = node.connect(), plain.connect(), node.metric("sweeps_total"), {}, 0
    for _ in range(10):
        for table in tables:
            table.change()
        settle(node)
        for table in tables:
            for path in table.paths:
                response, wanted = (each.send("GET", urllib.parse.unquote(path), REQUEST_URI=path).result()
                                    for each in (cached, truth))
                assert response.status in (200, 404) and response.body == wanted.body, (path, response, table.types)
                changed += before.setdefault(path, response.body) != response.body
                before[path] = response.body
    print(f"seed {SEED}: {10 * len(before)} responses compared, {changed} of them changed")
    assert changed > 40 * TABLES and not undecoded(node) and node.metric("sweeps_total") == flushes

    changes = node.metric("changes_total")
    for table in tables:
        sql(f"UPDATE {table.name} SET unused = 1")
    settle(node)
    assert node.metric("changes_total") == changes and not undecoded(node)
