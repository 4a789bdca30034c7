"""For tests of what the feed alone invalidates in Redis."""

import re

UNCOPIED = dict(size=0)
TYPE = dict(table="tb_shop_type", columns="*")


def start_unaudited(start_node):
    """The audit is off, since it would find what the feed has missed."""
    def quiet(name, section):
        is_entity = section and not re.match("server|mysql|local|list ", name)
        return dict(section, audit_every="off") if is_entity else section
    return lambda **sections: start_node(**{name: quiet(name, section) for name, section in
                                            (dict(shop=dict(columns="*"), local=UNCOPIED) | sections).items()})


def cache(node, *paths):
    node.sync()
    for path in paths:
        node.get(path)
    assert cached(node, *paths) == {*paths}, node.log


def cached(node, *paths):
    """Those that Redis still has, after a sync."""
    node.sync()
    return {path for path in paths if node.get(path).source == "redis"}
