"""Texts that MySQL finds equal are found and invalidated together. STORE_ROUNDS and STORE_SEED vary the test."""

import random
from urllib.parse import quote

import pymysql
import pytest

import store
from items import settle
from node import BULK

# Each server has only some of these.
COLLATIONS = ["utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "utf8mb4_unicode_nopad_ci",
              "utf8mb4_0900_ai_ci", "utf8mb4_uca1400_as_ci", "utf8mb4_0900_as_ci", "latin1_swedish_ci",
              "latin1_german2_ci", "gbk_chinese_ci"]
MORE_COLLATIONS = ["utf8mb4_general_nopad_ci", "utf8mb4_nopad_bin", "utf8mb4_0900_bin", "utf8mb4_uca1400_ai_cs",
                   "utf8mb4_uca1400_nopad_as_cs", "utf8mb4_0900_as_cs", "utf8mb4_unicode_520_ci", "utf8mb4_czech_ci",
                   "utf8mb4_turkish_ci", "utf8mb3_general_ci", "utf16_unicode_ci", "ascii_general_ci",
                   "latin2_czech_cs", "cp1251_general_ci", "big5_chinese_ci", "sjis_japanese_ci"]

# Some collation takes the members of a group for equal.
LETTERS = [["e", "E", "é", "É", "e\u0301", "ｅ"], ["ss", "ß", "SS", "s"], ["ü", "ue", "u", "Ü", "y"],
           ["ä", "ae", "a", "Ä", "æ"], ["i", "I", "ı", "İ"], ["ch", "Ch", "CH"], ["茶"], ["?", "🍵", "🍰"],
           ["t t", "T T", "t\u00a0t", "t\u3000t"]]
IGNORABLE = ["\u200b", "\u00ad", "\x01", "\ufeff"]
ENDINGS = [" ", "   ", "\u00a0", "\u00a0 ", "\u3000", " \u200b"]

# What a server says to a literal that the column's character set cannot hold.
CANNOT_HOLD = (1267, 1366, 3854, 3988)


def spell_again(chance, groups, letters):
    """The same letters, of which some are spelled otherwise."""
    text = "".join(chance.choice(group) if chance.random() < 0.4 else letter for group, letter in zip(groups, letters))
    at = chance.randint(0, len(text))
    return (text[:at] + chance.choice(IGNORABLE) * (chance.random() < 0.2) + text[at:]
            + chance.choice(ENDINGS) * (chance.random() < 0.4))


class Table:
    """Its key `name` and its column `tag` have one collation. A list and a query's input go by `tag`."""

    def __init__(self, sql, collation, type):
        self.sql, self.collation, self.charset = sql, collation, collation.partition("_")[0]
        self.name = f"{type}_{collation}".replace("utf8mb4_", "")
        column = f"{type}(30) CHARACTER SET {self.charset} COLLATE {collation}"
        sql(f"CREATE TABLE {self.name} (name {column} PRIMARY KEY, tag {column}, v INT, KEY (tag))")
        quiet = dict(hot_rate="off", audit_every="off")
        self.sections = {
            self.name: dict(table=self.name, columns="*", writable="on", **quiet),
            f"list {self.name}_list": dict(entity=self.name, by="tag"),
            f"query {self.name}_query": {"params": "text: text", "from": f"t: {self.name}(tag = :text)",
                                         "sql": "SELECT name, tag, v FROM t", "order": "name", **quiet}}

    def compare(self, texts):
        """For each text, what the column would make of it, and whether that equals the first."""
        stored = f"CONVERT(%s USING {self.charset}) COLLATE {self.collation}"
        return self.sql(" UNION ALL ".join([f"SELECT CONVERT({stored} USING utf8mb4) COLLATE utf8mb4_bin, "
                                            f"{stored} = {stored}"] * len(texts)),
                        *(each for text in texts for each in (text, text, texts[0])))

    def choose_spellings(self, chance):
        """Sets `equal` to texts that the collation takes for equal, and `asked` to those and some near misses."""
        self.equal = []
        while len(self.equal) < (1 if self.collation.endswith(("nopad_bin", "0900_bin")) else 2):
            groups = chance.choices(LETTERS, k=chance.randint(1, 3))
            letters = [chance.choice(group) for group in groups]
            texts = list(dict.fromkeys(["".join(letters), *(spell_again(chance, groups, letters) for _ in range(12))]))
            found = dict(zip(texts, self.compare(texts)))
            held = [text for text, (stored, _) in found.items() if stored == text]
            self.equal = [text for text in held if found[text][1]][:3]
        foreign = [text for text in texts if text not in held][:1]
        self.asked = [*self.equal, *[text for text in held if not found[text][1]][:1], *foreign]
        for text in foreign:  # MySQL converts it to this row's text, with a "?".
            self.sql(f"REPLACE INTO {self.name} VALUES (%s, %s, 0)", found[text][0], found[text][0])

    def rows(self, column, text):
        try:
            rows = self.sql(f"SELECT name, tag, v FROM {self.name} WHERE {column} = %s ORDER BY name", text)
        except pymysql.Error as error:
            assert error.args[0] in CANNOT_HOLD, error
            return []
        return [dict(name=name, tag=tag, v=v) for name, tag, v in rows]

    def paths(self, text):
        part = quote(text, safe="")
        return f"/{self.name}/{part}", f"/{self.name}_list/{part}", f"/{self.name}_query?text={part}"

    def check(self, node):
        """It leaves every response cached for the next change."""
        for text in self.asked:
            by_name, by_tag = self.rows("name", text), self.rows("tag", text)
            for path, wanted in zip(self.paths(text), (by_name[0] if by_name else None, by_tag, by_tag)):
                response = node.get(path)
                assert (response.status, response.json.get("data")) == (404 if wanted is None else 200, wanted), (
                    path, response, self.asked, self.sql(f"SELECT * FROM {self.name}"))


@pytest.mark.slow
def test_a_change_shows_under_every_spelling_of_a_key_a_list_and_an_input(sql, start_node):
    chance, known = random.Random(store.SEED), {name for name, *_ in sql("SHOW COLLATION")}
    known |= {f"utf8mb4_{name}" for name in known}  # MariaDB lists its newest without a character set.
    types = ["char", "varchar"]
    tables = [Table(sql, collation, type) for collation in COLLATIONS + MORE_COLLATIONS * store.IS_LONG
              if collation in known for type in (types if store.IS_LONG else [chance.choice(types)])]
    node = start_node(local=dict(max_age="1h"), mysql=BULK, shop=None,
                      **{name: settings for table in tables for name, settings in table.sections.items()})
    settle(node)
    flushes = node.metric("sweeps_total")

    def change_each(statement):
        for table in tables:
            sql(statement.format(table.name), *chance.choices(table.equal, k=statement.count("%s")))
        settle(node)
        for table in tables:
            table.check(node)

    for _ in range(store.rounds(1)):
        for table in tables:
            table.choose_spellings(chance)
        change_each("DELETE FROM {} WHERE name = %s OR tag = %s")
        change_each("REPLACE INTO {} VALUES (%s, %s, 1)")
        for path in (path for table in tables for path in table.paths(table.equal[-1])):
            assert (response := node.get(path)).source != "loaded", (path, response)

        keeper = node.pause("keeper")  # Only the write itself can invalidate.
        for table in tables:
            (name,), = sql(f"SELECT name FROM {table.name} WHERE v = 1")
            # A NO PAD collation tells a text from what CHAR has left of it.
            name = chance.choice([name, *(text for text in table.equal if table.rows("name", text))])
            assert (response := node.request("PATCH", table.paths(name)[0], dict(v=2))).status == 200, response
            table.check(node)
        keeper.resume()

        change_each(chance.choice(["DELETE FROM {} WHERE v = 2", "UPDATE {} SET tag = 'x' WHERE v = 2",
                                   "UPDATE IGNORE {} SET name = %s, tag = %s, v = 3 WHERE v = 2"]))
    assert node.metric("sweeps_total") == flushes
