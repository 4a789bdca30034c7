"""Redis entries, as another program would write them."""

import json
import time

HEARTBEATS = "shopcache:heartbeat:*"


def now_ms():
    return int(time.time() * 1000)


def hot_entry(id, name, ttl_ms):
    return json.dumps({"expireTime": now_ms() + ttl_ms, "data": {"id": id, "name": name}})


def set_expired(redis, id, name="old"):
    redis.set(f"cache:shop:hot:{id}", hot_entry(id, name, -86_400_000))


def overwrite(redis, key, value):
    """A Python list becomes a Redis list, which is the wrong type for an entry."""
    redis.delete(key)
    if isinstance(value, list):
        redis.rpush(key, *value)
    else:
        redis.set(key, value)


def expire_heartbeats(redis):
    """Spares a test their 5 s. On a busy machine they may have expired already."""
    for key in redis.keys(HEARTBEATS):
        redis.delete(key)


def read_hot(redis, id):
    return json.loads(redis.get(f"cache:shop:hot:{id}") or "{}")


def hot_name(redis, id):
    """The name in a hot entry that has not been invalidated."""
    entry = read_hot(redis, id)
    return None if entry.get("revoked") else entry.get("data", {}).get("name")


NEW_SHOP = dict(name="New", typeId=1, images="", address="1 Kiln Street", x=120.1, y=30.3, sold=0,
                comments=0, score=40)
