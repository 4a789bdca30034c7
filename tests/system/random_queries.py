"""Random [query] sections over four small tables, random writes to those, and what plain SQL gives for each request."""

import collections
import datetime
import decimal
import re
from urllib.parse import quote, urlencode

import pymysql

from store import as_json

WORDS = ["tea", "TEA", "tea ", "téa", "茶", "it's,50%"]

# Every table has these columns: the SQL type, the type of a parameter, and the few values that they draw from.
Column = collections.namedtuple("Column", "type param values")
COLUMNS = dict(id=Column("INT", "int", [*range(1, 13)]),
               n=Column("INT", "int", [1, 2, 3]),
               word=Column("VARCHAR(20)", "text", WORDS),
               price=Column("DECIMAL(6,2)", "decimal", [decimal.Decimal(each) for each in ("0.5", "2", "2.25")]),
               day=Column("DATE", "date", [datetime.date(2026, 2, n) for n in (1, 2)]),
               v=Column("INT", "int", [*range(1, 7)]),
               hidden=Column("INT", "int", [1, 2]))
PUBLISHED = [name for name in COLUMNS if name != "hidden"]

# A table's key, and its entity's `where`. No entity serves "log", so queries read it as a table.
TABLES = dict(post=("id", "v > 1"), tag=("word, v", None), link=("n, id", "hidden = 1 OR v > 3"), log=("id", None))
ENTITIES = {name: dict(table=name, columns=", ".join(PUBLISHED), names="column", where=where, writable="on",
                       audit_every="off") for name, (_, where) in TABLES.items() if name != "log"}


def literal(value):
    return "NULL" if value is None else str(value) if isinstance(value, (int, decimal.Decimal)) else \
        "'" + str(value).replace("'", "''") + "'"


def key_of(table):
    return TABLES[table][0].split(", ")


def random_value(chance, table, column):
    return None if column not in key_of(table) and chance.random() < 0.1 else chance.choice(COLUMNS[column].values)


def random_row(chance, table, columns=COLUMNS):
    return {column: random_value(chance, table, column) for column in columns}


def create(sql, chance):
    for table, (key, _) in TABLES.items():
        sql(f"CREATE TABLE {table} ({', '.join(f'{name} {column.type}' for name, column in COLUMNS.items())}, "
            f"PRIMARY KEY ({key}), KEY (n), KEY (word))")
        sql(f"INSERT IGNORE INTO {table} VALUES " + ", ".join(["%s"] * 20),
            *(tuple(random_row(chance, table).values()) for _ in range(20)))


def change_by_sql(sql, chance, table):
    """One statement. An UPDATE sets one column, so that a query which is wrongly spared stays wrong."""
    changed, found = chance.choice(list(COLUMNS)), chance.choice(list(COLUMNS))
    where = f"WHERE {found} = %s ORDER BY {TABLES[table][0]}"
    row, wanted = tuple(random_row(chance, table).values()), chance.choice(COLUMNS[found].values)
    sql(*chance.choices([(f"REPLACE INTO {table} VALUES %s", row),
                         (f"UPDATE IGNORE {table} SET {changed} = %s {where} LIMIT 3",
                          random_value(chance, table, changed), wanted),
                         (f"DELETE FROM {table} {where} LIMIT 1", wanted)], [3, 5, 1])[0])


def change_by_api(node, sql, chance, table):
    """One POST, PATCH or DELETE that succeeds. A key is spelled in any way that MySQL finds equal."""
    method = chance.choices(["POST", "PATCH", "DELETE"], [2, 4, 1])[0]
    for _ in range(100):
        key = random_row(chance, table, key_of(table))
        exists = bool(sql(f"SELECT 1 FROM {table} WHERE ({TABLES[table][0]}) = %s", tuple(key.values())))
        if exists != (method == "POST"):
            break
    else:  # The table is full, or empty.
        method = "DELETE" if exists else "POST"
    others = [column for column in PUBLISHED if column not in key]
    path = f"/{table}" + ("/" + ",".join(quote(str(part), safe="") for part in key.values())) * exists
    body = dict(POST=key | random_row(chance, table, others), PATCH=random_row(chance, table, [chance.choice(others)]),
                DELETE={})[method]
    body = {name: float(value) if isinstance(value, decimal.Decimal) else as_json(value)
            for name, value in body.items()}
    assert (response := node.request(method, path, body or None)).status in (200, 201), (method, path, body, response)


class Query:
    """Each of SHAPES is a method that returns a SELECT, and fills in what that needs."""

    SHAPES = ("search", "join", "left_join", "self_join", "three_way_join", "subquery", "scalar_subquery", "aggregate",
              "summary", "derived_table", "union", "distinct")

    def __init__(self, chance, name, shape):
        self.chance, self.name = chance, name
        self.params = {}  # name: (column, "required" or "optional", default)
        self.inputs = {}  # label: (table, {column: a parameter or a literal})
        self.outputs = {}  # name: the column whose type it has
        self.sortable = []  # what an order may name besides the outputs
        self.merges_text = False  # whether MySQL chooses one of several spellings
        self.sql = getattr(self, shape)()
        self.orders = {sort: self.order() for sort in ["", "first", "second"][:chance.randint(1, 3)]}
        self.is_single = chance.random() < (0.7 if shape == "summary" else 0.1)
        self.has_total = not self.is_single and chance.random() < 0.6
        self.limit, self.is_hot = chance.choice([3, 5, 100]), chance.random() < 0.3
        self.tables = {table for table, _ in self.inputs.values()}

    def param(self, column, may_be_required=True):
        """Inputs and the SQL often share one."""
        name = f"{column}{self.chance.choice('112')}"
        self.params.setdefault(name, self.chance.choice([
            *[(column, "required", None)] * 3 * may_be_required, *[(column, "optional", None)] * 2,
            (column, "optional", self.chance.choice(COLUMNS[column].values))]))
        return f":{name}"

    def input(self, conditions=None):
        chance, label = self.chance, "abcd"[len(self.inputs)]
        columns = chance.choices(["n", "word", "price", "day", "hidden"], [4, 4, 1, 1, 1],
                                 k=chance.choice([0, 1, 1, 1, 2]))
        self.inputs[label] = chance.choice(list(TABLES)), conditions or {
            column: self.param(column) if chance.random() < 0.8 else literal(chance.choice(COLUMNS[column].values))
            for column in columns}
        return label

    def column(self, labels, columns=PUBLISHED):
        return f"{self.chance.choice(labels)}.{self.chance.choice(columns)}"

    def output(self, expression, column="n"):
        self.outputs[name := f"c{len(self.outputs)}"] = column
        return f"{expression} AS {name}"

    def some_columns(self, *labels):
        self.sortable = [self.column(labels) for _ in range(2)]
        columns = [self.column([label]) for label in (*labels, self.chance.choice(labels))]
        return ", ".join(self.output(each, each.partition(".")[2]) for each in columns)

    def test(self, labels):
        column = self.chance.choice(PUBLISHED)
        left, value = self.column(labels, [column]), literal(self.chance.choice(COLUMNS[column].values))
        if self.chance.random() < 0.3:
            param = self.param(column, may_be_required=False)
            return f"({param} IS NULL OR {left} {self.chance.choice(['=', '>='])} {param})"
        return self.chance.choice([f"{left} <> {value}", f"{left} >= {value}", f"{left} IS NOT NULL",
                                   f"{left} <= {self.column(labels, [column])}"])

    def condition(self, *labels):
        return self.chance.choice(["TRUE", "{0}", "({0} OR {1})", "({0} OR NOT ({1}))"]).format(
            self.test(labels), self.test(labels))

    def link(self, left, right):
        links = [f"{left}.{one} = {right}.{other}" for one, other in self.chance.sample(
            [("n", "n"), ("id", "v"), ("v", "id"), ("word", "word"), ("price", "price")], 2)]
        return links[0] if self.chance.random() < 0.7 else f"({' OR '.join(links)})"

    def search(self):
        """It has more conditions that may be dropped than a version depends on."""
        columns = self.chance.sample(list(COLUMNS)[1:], 6)
        self.params = {f"{column}0": (column, "optional", None) for column in columns}
        a = self.input({column: f":{column}0" for column in columns})
        if self.inputs[a][0] not in ENTITIES:
            return f"SELECT {self.some_columns(a)} FROM {a}"
        self.outputs = {column: column for column in PUBLISHED}
        return f"SELECT {self.chance.choice(['*', f'{a}.*'])} FROM {a} WHERE {self.condition(a)}"

    def join(self, kind="JOIN"):
        a, b = self.input(), self.input()
        return f"SELECT {self.some_columns(a, b)} FROM {a} {kind} {b} ON {self.link(a, b)} WHERE {self.condition(a, b)}"

    def left_join(self):
        return self.join("LEFT JOIN")

    def self_join(self):
        a = self.input()
        return (f"SELECT {self.some_columns('x', 'y')} FROM {a} x, {a} AS y "
                f"WHERE {self.link('x', 'y')} AND {self.condition('x', 'y')}")

    def three_way_join(self):
        a, b, c = self.input(), self.input(), self.input()
        return (f"SELECT {self.some_columns(a, c)} FROM {a} JOIN {b} ON {self.link(a, b)} "
                f"LEFT JOIN {c} ON {self.link(b, c)} AND {self.condition(c)}")

    def subquery(self):
        a, b, column = self.input(), self.input(), self.chance.choice(["n", "word", "v"])
        test = self.chance.choice([f"{a}.{column} IN (SELECT {column} FROM {b} WHERE {self.condition(b)})",
                                   f"EXISTS (SELECT * FROM {b} WHERE {self.link(a, b)})",
                                   f"NOT EXISTS (SELECT 1 FROM {b} WHERE {self.link(a, b)})"])
        return f"SELECT {self.some_columns(a)} FROM {a} WHERE {test} {self.chance.choice(['AND', 'OR'])} {self.test(a)}"

    def total_of(self, *labels):
        number = self.column(labels, ["n", "v", "price"])
        return self.chance.choice(["COUNT(*)", f"COUNT(DISTINCT {self.column(labels)})", f"SUM({number})",
                                   f"MAX({number})", f"MAX({self.column(labels, ['day'])})"])

    def scalar_subquery(self):
        a, b = self.input(), self.input()
        return (f"SELECT {self.some_columns(a)}, "
                f"{self.output(f'(SELECT {self.total_of(b)} FROM {b} WHERE {self.link(a, b)})')} FROM {a}")

    def aggregate(self):
        a, b = self.input(), self.input()
        group, self.merges_text = self.column([a], PUBLISHED[1:]), True
        return (f"SELECT {self.output(group, group[2:])}, {self.output(self.total_of(a, b))} FROM {a} "
                f"LEFT JOIN {b} ON {self.link(a, b)} GROUP BY {group}"
                + self.chance.choice(["", " HAVING COUNT(*) > 1"]))

    def summary(self):
        a = self.input()
        return f"SELECT {self.output('COUNT(*)')}, {self.output(self.total_of(a))} FROM {a} WHERE {self.condition(a)}"

    def derived_table(self):
        a, b, column = self.input(), self.input(), self.chance.choice(["n", "word", "day"])
        return (f"SELECT {self.some_columns(a)}, {self.output('g.amount')} FROM {a} JOIN (SELECT {column}, "
                f"{self.total_of(b)} AS amount FROM {b} GROUP BY {column}) g ON g.{column} = {a}.{column}")

    def union(self):
        a, b, columns = self.input(), self.input(), self.chance.sample(PUBLISHED, 2)
        self.merges_text = self.chance.random() < 0.5
        return (f"SELECT {', '.join(self.output(column, column) for column in columns)} FROM {a} "
                f"WHERE {self.condition(a)} UNION {'' if self.merges_text else 'ALL '}"
                f"SELECT {', '.join(columns)} FROM {b}")

    def distinct(self):
        text = self.join().replace("SELECT", "SELECT DISTINCT")
        self.sortable, self.merges_text = [], True
        return text

    def order(self):
        names = [*self.outputs, *self.sortable]
        return ", ".join(name + self.chance.choice(["", " DESC"])
                         for name in self.chance.sample(names, self.chance.randint(1, 2)))

    def settings(self):
        def call(label, table, conditions):
            terms = ", ".join(f"{column} = {term}" for column, term in conditions.items())
            return f"{label}: {table if table in ENTITIES else f'`{table}`'}" + (terms and f"({terms})")

        params = [f"{name}: {COLUMNS[column].param}" + f" = {literal(default)}" * (need == "optional")
                  for name, (column, need, default) in self.params.items()]
        return {"params": ", ".join(params) or None,
                "from": ", ".join(call(label, *input) for label, input in self.inputs.items()), "sql": self.sql,
                **{"order" + (sort and f".{sort}"): order for sort, order in self.orders.items()},
                **(dict(rows="one") if self.is_single else dict(limit=self.limit)),
                "total": "on" if self.has_total else None, "names": "column", "audit_every": "off",
                "hot_rate": 1 if self.is_hot else "off"}

    def requests(self, count):
        """Up to that many sets of arguments, each with two pages or orders, which share its versions."""
        chance, found = self.chance, {}
        share = 1.5 / max(len(self.params), 2.5)  # of the optional ones, since many conditions leave no row
        for _ in range(count):
            given = tuple((name, chance.choice(COLUMNS[column].values)) for name, (column, need, _) in
                          self.params.items() if need == "required" or chance.random() < share)
            sort = chance.choice(list(self.orders))
            page = (None, None) if self.is_single else (chance.choice([1, 2, 2, 3, 9]), chance.choice([1, 2, 3]))
            found |= dict.fromkeys([Request(self, given, sort, None, None), Request(self, given, sort, *page)])
        return list(found)

    def plain_sql(self, given, sort):
        """Gives every row. It has the arguments as literals, and the inputs in a WITH."""
        values = {name: default for name, (_, _, default) in self.params.items()} | dict(given)

        def rows_of(table, conditions):
            tests = [f"{column} = {term}" for column, term in conditions.items()
                     if term[0] != ":" or values[term[1:]] is not None]
            return (f"SELECT {', '.join(PUBLISHED)} FROM {table} "
                    f"WHERE {' AND '.join([f'({TABLES[table][1] or True})', *tests])}")

        spellings = [f"HEX({name})" for name, column in self.outputs.items() if column == "word"]
        text = (f"WITH {', '.join(f'{label} AS ({rows_of(*input)})' for label, input in self.inputs.items())} "
                f"{self.sql} ORDER BY "
                + ", ".join([self.orders[sort], *self.outputs, *spellings * (not self.merges_text)]))
        return re.sub(r":(\w+)", lambda match: literal(values[match[1]]), text)


class Request(collections.namedtuple("Request", "query given sort current size")):
    @property
    def path(self):
        """A page has the required arguments in its path."""
        query, given = self.query, dict(self.given)
        required = [given.pop(name) for name, (_, need, _) in query.params.items() if need == "required" and self.size]
        options = dict(given, sort=self.sort, current=self.current, size=self.size)
        return (f"/{query.name}" + "/" * bool(required) + ",".join(quote(str(part), safe="") for part in required)
                + "?" + urlencode({name: value for name, value in options.items() if value}, quote_via=quote))


def make(chance, count):
    return [Query(chance, f"q{n}", Query.SHAPES[n % len(Query.SHAPES)]) for n in range(count)]


class Truth:
    """Builds responses from plain SQL, which runs again only after `forget`."""

    def __init__(self, connection, spellings):
        self.connection, self.spellings, self.results = connection, spellings, {}

    def forget(self, tables):
        self.results = {key: rows for key, rows in self.results.items() if not key[0].tables & tables}

    def rows(self, query, given, sort):
        if (query, given, sort) not in self.results:
            with self.connection.cursor(pymysql.cursors.DictCursor) as cursor:
                cursor.execute(query.plain_sql(given, sort))
                self.results[query, given, sort] = cursor.fetchall()
        return self.results[query, given, sort]

    def response(self, request):
        """The envelope, or None for a 404."""
        query, rows = request.query, self.rows(*request[:3])
        size = request.size or query.limit
        end = (request.current or 1) * size
        data = [{name: as_json(value) for name, value in row.items() if value is not None}
                for row in rows[end - size:end]]
        if query.is_single:
            return self.settled(query, dict(success=True, data=data[0]) if data else None)
        return self.settled(query, dict(success=True, data=data, **dict(more=True) if len(rows) > end else {},
                                        **dict(total=len(rows)) if query.has_total else {}))

    def settled(self, query, response):
        """GROUP BY, DISTINCT and UNION may give any spelling of a text. This puts one in the place of each."""
        if response and query.merges_text:
            for row in [response["data"]] if query.is_single else response["data"]:
                row.update({name: self.spellings.get(value, value) for name, value in row.items()})
        return response
