"""For tests of the triggers' feed."""

import re
import subprocess

from servers import MYSQL8, program

HEAD = "SELECT position, nonce FROM shopcache_heads WHERE name = ''"
SET_HEAD = "UPDATE shopcache_heads SET position = %s, nonce = %s WHERE name = ''"

# What a node's user needs, besides its privileges on the served tables.
GRANTS = [*(f"SELECT, INSERT, UPDATE, DELETE ON shopcache_{table}" for table in ("changes", "heads")),
          *([] if MYSQL8 else ["EXECUTE ON PROCEDURE shopcache_lapse"])]


def triggers(sql):
    return sorted(row[0] for row in sql("SHOW TRIGGERS"))


def without_delimiters(script):
    """A script for the command-line client, as one request."""
    return re.sub(r"(?m)^DELIMITER .*\n", "", script).replace(";;\n", ";\n")


def client(sql, *options, name="mariadb", input=None):
    """Runs the command-line client, or another that takes its options. The database comes before `options`."""
    result = subprocess.run([program(name), "--no-defaults", "-h127.0.0.1", f"-P{sql.server.port}", "-uroot", sql.name,
                             *options], input=input, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout


def dump(sql, *options):
    return client(sql, *options, name="mariadb-dump")
