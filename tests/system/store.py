"""A web shop of eleven related tables, served by configuration alone, and what MySQL has for each response."""

import base64
import collections
import datetime
import decimal
import os
import uuid
from urllib.parse import quote

import pymysql

IS_LONG, SEED = "STORE_ROUNDS" in os.environ, os.environ.get("STORE_SEED", 1)

# Text that collations take for equal, and that means something in a URL, in Redis or in SQL.
WORDS = ["tea", "Tea", "tea ", "téa", "茶", "a,b", "a/b", "50%", "hot:1", "it's", "{x}", "🍵"]
NUMBERS = [*range(1, 9)]
UUIDS = [str(uuid.UUID(int=n * 0x1234567890abcdef1234567890abcde, version=4)) for n in range(1, 25)]

# A kind of column: its type, and the values that a change draws from.
ID, MANY_IDS = ("INT NOT NULL", NUMBERS), ("INT NOT NULL", [*range(1, 31)])
MAYBE_ID, FLAG = ("INT", [*NUMBERS, None]), ("TINYINT NOT NULL", [0, 1, 1, 1])
WORD, MAYBE_WORD = ("VARCHAR(20) NOT NULL", WORDS), ("VARCHAR(20)", [*WORDS, None])
PRICE = ("DECIMAL(6,2)", [decimal.Decimal(n) / 4 for n in range(8)] + [None])
DAY = ("DATE NOT NULL", [datetime.date(2026, 2, n) for n in NUMBERS])
UUID = ("CHAR(36) NOT NULL", UUIDS)
HASH = ("BINARY(4) NOT NULL", [bytes([n, 0, 255, 44]) for n in range(20)])

# A table's columns, its key, its `where`, and its relations as field: (name, columns).
TABLES = {
    "brand": (dict(id=ID, name=WORD), "id", None, {}),
    "category": (dict(id=ID, parent_id=MAYBE_ID, slug=WORD, rank_=ID), "id", None,
                 dict(parent=("category", "parent_id"), children=("children", "id"), products=("products", "id"))),
    "product": (dict(id=MANY_IDS, brand_id=MAYBE_ID, category_id=ID, price=PRICE, name=WORD, shown=FLAG), "id",
                "shown = 1", dict(brand=("brand", "brand_id"), category=("category", "category_id"),
                                  skus=("skus", "id"), images=("images", "id"), tags=("tags", "id"),
                                  reviews=("reviews", "id"), prices=("prices", "id"))),
    "sku": (dict(code=WORD, product_id=ID, price=PRICE), "code", None, dict(stocks=("stocks", "code"))),
    "warehouse": (dict(id=ID, name=WORD), "id", None, {}),
    "stock": (dict(sku=WORD, warehouse_id=ID, amount=ID), "warehouse_id, sku", "amount > 1",
              dict(warehouse=("warehouse", "warehouse_id"))),
    "image": (dict(hash=HASH, product_id=ID, rank_=ID), "hash", None, {}),
    "tag": (dict(name=WORD, rank_=ID), "name", None, dict(tagged=("tagged", "name"))),
    "product_tag": (dict(product_id=ID, tag=WORD), "product_id, tag", None,
                    dict(about=("tag", "tag"), product=("product", "product_id"))),
    "review": (dict(id=UUID, product_id=ID, stars=ID, body=MAYBE_WORD), "id", "body IS NOT NULL", {}),
    "daily_price": (dict(product_id=ID, day=DAY, price=PRICE), "product_id, day", None, {}),
}

# A list's entity, `by`, `order` and `limit`. A lookup has no limit.
LISTS = {
    "children": ("category", "parent_id", "rank_", 10), "menu": ("category", "", "rank_ desc", 5),
    "products": ("product", "category_id", "price desc, name", 3), "skus": ("sku", "product_id", "price", 10),
    "stocks": ("stock", "sku", "amount desc", 4), "images": ("image", "product_id", "rank_", 2),
    "tags": ("product_tag", "product_id", "", 10), "tagged": ("product_tag", "tag", "", 3),
    "reviews": ("review", "product_id", "stars desc", 2), "prices": ("daily_price", "product_id", "day desc", 3),
    "named": ("product", "name, category_id", "", 5), "slug": ("category", "slug", "", None),
}

PRODUCT_INCLUDE = "brand,category.parent,skus.stocks.warehouse,images,tags.about,reviews,prices"
CATEGORY_INCLUDE = "parent,children,products.brand,products.skus,products.images"


def rounds(usual):
    return int(os.environ.get("STORE_ROUNDS", usual))


def names(text):
    return text.split(", ") if text else []


def sections():
    entities = {name: dict(table=name, columns="*", names="column", where=where, hot_rate=20, relations=", ".join(
        f"{field}: {target}({columns})" for field, (target, columns) in relations.items()))
        for name, (_, _, where, relations) in TABLES.items()}
    return {**entities, **{f"{'list' if limit else 'lookup'} {name}": dict(
        entity=entity, by=by, order=order if limit else None, limit=limit)
        for name, (entity, by, order, limit) in LISTS.items()}}


def create(sql):
    for name, (columns, key, _, _) in TABLES.items():
        indexes = {by for entity, by, _, _ in LISTS.values() if entity == name and by}
        sql(f"CREATE TABLE {name} ({', '.join(f'{column} {kind}' for column, (kind, _) in columns.items())}, "
            f"PRIMARY KEY ({key}){''.join(f', KEY ({by})' for by in indexes)})")


def change(cursor, chance):
    """One random INSERT, REPLACE, UPDATE or DELETE, which may touch several rows, and keys too."""
    table = chance.choice(list(TABLES))
    row = {column: chance.choice(values) for column, (_, values) in TABLES[table][0].items()}
    changed, found = chance.choice(list(row)), chance.choice(list(row))
    other = chance.choice(TABLES[table][0][changed][1])
    statement, values = chance.choices([
        (f"INSERT IGNORE INTO {table} VALUES %s", [tuple(row.values())]),
        (f"REPLACE INTO {table} VALUES %s", [tuple(row.values())]),
        (f"UPDATE IGNORE {table} SET {changed} = %s WHERE {found} = %s LIMIT 3", [other, row[found]]),
        (f"DELETE FROM {table} WHERE {found} = %s LIMIT 1", [row[found]])], [4, 2, 4, 1])[0]
    cursor.execute(statement, values)


def as_json(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value) if isinstance(value, datetime.date) else value


def find_spellings(sql, words):
    """Maps each word to the first that a column with the database's collation takes for equal."""
    sql("CREATE TABLE words (place INT PRIMARY KEY, word VARCHAR(20)); INSERT INTO words VALUES "
        + ", ".join(["%s"] * len(words)), *enumerate(words))
    return {word: words[first] for word, first in sql(
        "SELECT a.word, MIN(b.place) FROM words a JOIN words b USING (word) GROUP BY a.place, a.word")}


class Truth:
    """Builds responses from plain SELECTs. Python does the matching, with `spellings` for text."""

    def __init__(self, connection, spellings):
        self.rows, self.spellings = collections.defaultdict(list), spellings
        with connection.cursor(pymysql.cursors.DictCursor) as cursor:
            for name in [*TABLES, *LISTS]:
                entity, by, order, _ = LISTS.get(name) or (name, TABLES[name][1], "", None)
                _, key, where, _ = TABLES[entity]
                cursor.execute(f"SELECT * FROM {entity} WHERE {where or 1} ORDER BY {order or key}, {key}")
                for row in cursor.fetchall():
                    self.rows[self.place(name, [row[column] for column in names(by)])].append(row)

    def place(self, name, key):
        return name, *(self.spellings.get(part, part) for part in key)

    def find(self, name, key):
        return [] if None in key else self.rows[self.place(name, key)]

    def render(self, name, row, paths):
        relations = TABLES[LISTS[name][0] if name in LISTS else name][3]
        fields = {column: as_json(value) for column, value in row.items() if value is not None}
        for field in {path[0] for path in paths if path}:
            target, columns = relations[field]
            fields[field] = self.data(target, [row[column] for column in names(columns)],
                                      [path[1:] for path in paths if path[:1] == [field]])
            found = self.find(target, [row[column] for column in names(columns)])
            if isinstance(fields[field], list) and len(found) > len(fields[field]):
                fields[field + "More"] = True
        return fields

    def data(self, name, key, paths, first=0, size=None):
        limit = LISTS[name][3] if name in LISTS else None
        rows = [self.render(name, row, paths) for row in self.find(name, key)[first:first + (size or limit or 1)]]
        return rows if limit else rows[0] if rows else None

    def response(self, name, key, include, current):
        """The envelope, or None for a 404."""
        paths, size = [path.split(".") for path in include.split(",") if path], current and 2
        data = self.data(name, key, paths, (current - 1) * size if current else 0, size)
        shown = (current * size if current else LISTS[name][3]) if isinstance(data, list) else None
        more = dict(more=True) if shown and len(self.find(name, key)) > shown else {}
        return None if data is None else dict(success=True, data=data, **more)


def keys_of(table, columns):
    keys = [()]
    for column in names(columns):
        keys = [(*key, value) for key in keys for value in dict.fromkeys(TABLES[table][0][column][1])
                if value is not None]
    return keys


def questions():
    """Every id of every entity, list and lookup, and every compound response: (name, key, include, current)."""
    every = [(name, key, "", 0) for name, (_, columns, _, _) in TABLES.items() for key in keys_of(name, columns)]
    every += [(name, key, "", 0) for name, (entity, by, _, _) in LISTS.items() for key in keys_of(entity, by)]
    every += [("product", (id,), PRODUCT_INCLUDE, 0) for id in NUMBERS]
    every += [("slug", (word,), CATEGORY_INCLUDE, 0) for word in WORDS]
    every += [("tag", (word,), "tagged.product.brand", 0) for word in WORDS]
    return every + [("products", (id,), "brand,skus", current) for id in NUMBERS for current in (1, 2, 3)]


def path_of(name, key, include, current):
    parts = ",".join(part.hex() if isinstance(part, bytes) else quote(str(part), safe="") for part in key)
    return f"/{name}/{parts}?include={include}" + (f"&size=2&current={current}" if current else "")
