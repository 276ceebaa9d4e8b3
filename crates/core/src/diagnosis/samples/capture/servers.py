"""Stand-ins for a forge, a proxy and a binary cache. The first part of a path says how they fail."""

import http.server
import pathlib
import socket
import ssl
import struct
import threading

CACHE = pathlib.Path("/srv/cache")
TLS_PORTS = {"good": 443, "early": 444, "expired": 445, "misnamed": 446}
BODIES = {"limit": (403, b'{"message":"API rate limit exceeded for 192.0.2.1."}')}


class Server(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        _, fault, rest = (self.path.split("?")[0] + "/").split("/", 2)
        rest = rest.rstrip("/")
        if fault.startswith(("nar-", "narinfo-")):
            part, fault = fault.split("-")
            if not (rest.startswith("nar/") if part == "nar" else rest.endswith(".narinfo")):
                fault = "cache"
        if fault.isdigit():
            self.answer(int(fault))
        elif fault in BODIES:
            self.answer(*BODIES[fault])
        elif fault == "cache":
            file = CACHE / rest
            self.answer(*((200, file.read_bytes()) if file.is_file() else (404, b"")))
        elif fault == "altered":
            self.answer(200, (CACHE / rest).read_bytes().replace(b"cached", b"CACHED"))
        elif fault == "page":
            self.answer(200, b"<html>Please log in to this network</html>\n")
        elif fault == "short":
            self.answer(200, b"001e# service=git-upload-pack\n", length=9999)
        elif fault == "silent":
            threading.Event().wait()
        elif fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()

    do_HEAD = do_POST = do_GET

    def do_CONNECT(self) -> None:
        self.answer(407)

    def answer(self, status: int, body: bytes = b"", length: int = 0) -> None:
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="forge"')
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None: ...


class Quiet(http.server.ThreadingHTTPServer):
    def handle_error(self, *_: object) -> None: ...


for name, port in TLS_PORTS.items():
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(f"{name}.pem")
    secure = Quiet(("127.0.0.1", port), Server)
    secure.socket = tls.wrap_socket(secure.socket, server_side=True)
    threading.Thread(target=secure.serve_forever).start()
Quiet(("127.0.0.1", 80), Server).serve_forever()
