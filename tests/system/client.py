"""HTTP and FastCGI clients."""

import http.client
import json
import socket
import struct

TOKEN = "test-token"
PATIENCE = 30


class Response:
    def __init__(self, status, headers, body):
        self.status, self.headers, self.body = status, headers, body

    def __repr__(self):
        return f"<{self.status} {self.detail} {self.body[:300].decode(errors='replace')}>"

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def data(self):
        assert self.status == 200 and self.json["success"] is True, self
        return self.json.get("data")

    @property
    def name(self):
        return self.data["name"]

    @property
    def detail(self):
        return self.headers.get("Cache-Status", "").partition("detail=")[2]

    @property
    def source(self):
        """A local copy is one, whether a worker or nginx's module sends it."""
        return self.detail.replace("nginx", "local")

    def refusal(self, status):
        """The message of a failure, which has to have this status and be in the envelope."""
        assert self.status == status, self
        assert self.headers["Content-Type"] == "application/json"
        assert self.json.keys() == {"success", "errorMsg"} and self.json["success"] is False
        return self.json["errorMsg"]


def encode(body):
    if isinstance(body, (dict, list)):
        body = json.dumps(body, ensure_ascii=False)
    return body.encode() if isinstance(body, str) else body


class Pending:
    """An HTTP request that has been sent."""

    def __init__(self, port, method, path, body=None, headers=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
        self.connection.request(method, path, encode(body), headers or {})

    def result(self):
        response = self.connection.getresponse()
        try:
            return Response(response.status, response.headers, response.read())
        finally:
            self.connection.close()


class FastCGI:
    """One keep-alive connection, straight to a worker."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.stream = self.socket.makefile("rb")

    def close(self):
        self.stream.close()
        self.socket.close()

    @staticmethod
    def encode(method, path, body=b"", **parameters):
        def record(kind, content):
            return struct.pack(">BBHHBB", 1, kind, 1, len(content), 0, 0) + content

        parameters = {"REQUEST_METHOD": method, "DOCUMENT_URI": path, "REQUEST_URI": path, **parameters}
        pairs = b"".join(
            struct.pack(">II", len(name) | 1 << 31, len(encode(value)) | 1 << 31)
            + name.encode() + encode(value) for name, value in parameters.items())
        chunks = [body[at:at + 65535] for at in range(0, len(body), 65535)]
        return (record(1, struct.pack(">HB5x", 1, 1)) + record(4, pairs) + record(4, b"")
                + b"".join(record(5, chunk) for chunk in [*chunks, b""]))

    def send(self, method, path, body=b"", **parameters):
        self.socket.sendall(self.encode(method, path, encode(body), **parameters))
        return self

    def result(self):
        output = b""
        kind = None
        while kind != 3:
            header = self.stream.read(8)
            if len(header) < 8:
                raise ConnectionError("closed by the worker")
            _, kind, _, length, padding, _ = struct.unpack(">BBHHBB", header)
            content = self.stream.read(length + padding)[:length]
            output += content if kind == 6 else b""
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Response(int(headers.get("Status", "200")[:3]), headers, body)

    def get(self, path):
        return self.send("GET", path).result()
