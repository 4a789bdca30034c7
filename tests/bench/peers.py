"""What people would use instead. Each gets its easiest job: one GET, and the bytes passed through."""

import getpass
import os
import signal

from nginx import Nginx
from servers import BUILD, Server, accepts, program

LUA_MODULES = "".join(f"load_module /usr/lib/nginx/modules/{name}_module.so;\n"
                      for name in ("ndk_http", "ngx_http_lua"))

LUA_REDIS = """content_by_lua_block {
    local redis = require('nginx.redis'):new()
    assert(redis:connect('127.0.0.1', %d))
    local body = '{"success":true,"data":' .. assert(redis:get('peer' .. ngx.var.uri)) .. '}'
    redis:set_keepalive(60000, 1024)
    ngx.header.content_length = #body
    ngx.print(body)
}"""

LUA_DICTIONARY = """content_by_lua_block {
    local key = ngx.var.uri
    local body = ngx.shared.shops:get(key)
    if not body then
        body = ngx.location.capture('/origin' .. key).body
        ngx.shared.shops:set(key, body, %d)
    end
    ngx.header.content_length = #body
    ngx.print(body)
}"""

ORIGIN = """location = /shop { include shopcache/pass.conf; }
    location /origin/ { rewrite ^/origin(.*) $1 break; include shopcache/pass.conf; }"""

PHP = """<?php
$redis = new Redis();
$redis->pconnect('127.0.0.1', %d);
header('Content-Type: application/json');
$body = '{"success":true,"data":' . $redis->get('peer' . $_SERVER['DOCUMENT_URI']) . '}';
header('Content-Length: ' . strlen($body));
echo $body;
"""


def cached_rows(stack, node, shops):
    """The JSON of each shop that `node` has read, by id, a batch at a time. A hot id's entry has moved."""
    for first in range(1, shops + 1, 10_000):
        ids = range(first, min(first + 10_000, shops + 1))
        rows = stack.redis.client.mget([f"cache:shop:{id}" for id in ids])
        yield {id: row.encode() if row else node.shop(id).body.removeprefix(b'{"success":true,"data":')[:-1]
               for id, row in zip(ids, rows)}


def copy_entries(stack, node, shops):
    """The peers get keys of their own, which neither move nor expire."""
    for rows in cached_rows(stack, node, shops):
        stack.redis.client.mset({f"peer/shop/{id}": row for id, row in rows.items()})


def nginx(stack, socket="/none", location=None, http="", modules="", beside=""):
    server = Nginx(stack.folder("nginx")).configure(socket)
    if location:
        server.edit("shopcache/site.conf", "include shopcache/routes.conf;",
                    f"location / {{ default_type application/json; {location} }} {beside}")
    server.edit("nginx.conf", "daemon off;", modules + "daemon off;")
    server.edit("nginx.conf", "access_log off;", "access_log off;" + http)
    return start(stack, server)


def start(stack, server):
    stack.tune(server)
    stack.callback(server.stop, signal.SIGTERM)
    return server.start().port


def nginx_return(stack, response):
    return nginx(stack, location=f"return 200 '{response.body.decode()}';")


def microcache(stack, node, ttl=1):
    """The shipped micro-cache in front of `node`. It keeps a response for `ttl` seconds."""
    server = Nginx(stack.folder("nginx")).configure(node.socket)
    server.use_microcache()
    if ttl > 1:
        server.edit("shopcache/site.conf", "max_size=256m inactive=10s", f"inactive={ttl}s")
        server.edit("shopcache/microcache.conf", "404 1s;",
                    f"{ttl}s; fastcgi_ignore_headers X-Accel-Expires Cache-Control;")
    return start(stack, server)


def ceiling(stack, node, response):
    """It sends the same headers and body as `response`, behind the same nginx configuration,
    and has as many workers as `node`."""
    server = Server(stack.folder("ceiling"))
    head = "".join(f"{name}: {value}\r\n" for name, value in response.headers.items())
    (server.folder / "response").write_bytes(head.encode() + b"\r\n" + response.body)
    socket = server.folder / "socket"
    stack.callback(server.stop)
    server.spawn([BUILD / "tests/bench/ceiling", socket, len(node.pids("worker")), "response"], socket.exists)
    return nginx(stack, socket)


def lua_redis(stack):
    return nginx(stack, location=LUA_REDIS % stack.redis.port, modules=LUA_MODULES)


def lua_dictionary(stack, node, ttl=1):
    return nginx(stack, node.socket, LUA_DICTIONARY % ttl, "lua_shared_dict shops 256m;", LUA_MODULES, ORIGIN)


def php(stack, source=None):
    server = Server(stack.folder("php"))
    socket, script = server.folder / "socket", server.folder / "shop.php"
    script.write_text(source or PHP % stack.redis.port)
    (server.folder / "conf").write_text(
        f"[global]\nerror_log = {server.folder}/log\n[shop]\nuser = {getpass.getuser()}\nlisten = {socket}\n"
        f"listen.backlog = 4096\npm = static\npm.max_children = {2 * os.cpu_count()}\n")
    stack.callback(server.stop, signal.SIGTERM)
    server.spawn([program("php-fpm8.2"), "-F", "-R", "-y", server.folder / "conf", "-d", "opcache.enable=1",
                  "-d", "opcache.validate_timestamps=0", "-d", "opcache.file_update_protection=0",
                  "-d", "redis.pconnect.echo_check_liveness=0"], socket.exists)
    return nginx(stack, location=f"fastcgi_pass unix:{socket}; fastcgi_pass_request_headers off; "
                 f"fastcgi_param SCRIPT_FILENAME {script}; fastcgi_param DOCUMENT_URI $uri; "
                 "fastcgi_param REQUEST_METHOD $request_method; fastcgi_param QUERY_STRING $args if_not_empty;")


def varnish(stack, node, ttl=1):
    """It keeps a response in spite of no-cache. wrk talks to it directly."""
    server = Server(stack.folder("varnish"))
    stack.callback(server.stop, signal.SIGTERM)
    (server.folder / "vcl").write_text(
        f'vcl 4.1; backend shopcache {{ .host = "127.0.0.1"; .port = "{node.port}"; }}\n'
        "sub vcl_backend_response { unset beresp.http.Cache-Control; }\n")
    server.spawn([program("varnishd"), "-F", "-j", "none", "-n", server.folder / "work", "-T", "none", "-t", ttl,
                  "-a", f"127.0.0.1:{server.port}", "-f", server.folder / "vcl", "-s", "malloc,256m",
                  "-p", "thread_pool_min=600", "-p", "thread_pool_add_delay=0"],
                 lambda: "Child starts" in server.log and accepts(server.port))
    return server.port


def caches(stack, node, ttl):
    """The ports of the three that keep `node`'s responses, and know nothing of writes."""
    if not stack.options.peers:
        return {}
    return {"Lua shared dictionary": lua_dictionary(stack, node, ttl),
            "nginx micro-cache": microcache(stack, node, ttl), "Varnish": varnish(stack, node, ttl)}
