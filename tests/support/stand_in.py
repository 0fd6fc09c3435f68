"""What stands in for Google: a second shunter, behind a proxy that checks tokens and does harm."""

import contextlib
import dataclasses
import http.client
import http.server
import json
import ssl
import threading
import urllib.parse

REFRESH_TOKEN = "the-users-refresh-token"


@dataclasses.dataclass
class Request:
    method: str
    host: str
    path: str
    headers: dict
    body: bytes

    def __str__(self):
        return f"{self.method} {self.host}{self.path}"


def error(status, name, **headers):
    body = {"error": {"code": status, "status": name, "message": f"Injected {status}."}}
    return status, headers, json.dumps(body).encode()


def answer_json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


class StandIn:
    """A fault takes a request and returns the answer to give, or None to hang up."""

    def __init__(self, shunter, public=()):
        self.shunter, self.public = shunter, public
        self.requests, self.faults, self.tokens = [], [], set()
        self.token_lifetime = 3600
        certificates = self.certificates()
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificates)
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.stand_in = self
        self.server.handle_error = lambda *_: None
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def certificates(self):
        assert self.shunter.variables
        stored = json.loads((self.shunter.state / "certificates.json").read_text())
        file = self.shunter.work / "server.pem"
        file.write_text(stored["server_pem"] + stored["server_key_pem"])
        return file

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    @property
    def network(self):
        """The variables that lead a program's calls of Google here."""
        return {
            "https_proxy": f"http://127.0.0.1:{self.server.server_port}",
            "SSL_CERT_FILE": self.shunter.variables["SSL_CERT_FILE"],
        }

    def inject(self, text, *faults):
        """Each of the next requests whose first line holds `text` meets one of `faults`."""
        self.faults += [(text, fault) for fault in faults]

    def seen(self, text):
        return [request for request in self.requests if text in str(request)]

    def new_token(self):
        token = f"token-{len(self.requests)}"
        self.tokens.add(token)
        return token

    def answer(self, request):
        self.requests.append(request)
        for entry in self.faults:
            if entry[0] in str(request):
                self.faults.remove(entry)
                return entry[1](request)
        return self.answer_well(request)

    def answer_well(self, request):
        if request.host == "oauth2.googleapis.com":
            if urllib.parse.parse_qs(request.body.decode()).get("refresh_token") != [REFRESH_TOKEN]:
                return 400, {}, b'{"error": "invalid_grant", "error_description": "Revoked."}'
            return answer_json(
                {"access_token": self.new_token(), "expires_in": self.token_lifetime}
            )
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        is_public = not token and any(f"/{name}/" in request.path for name in self.public)
        if token not in self.tokens and not is_public:
            return error(401, "UNAUTHENTICATED")
        return self.forward(request)

    def forward(self, request):
        variables = self.shunter.variables
        context = ssl.create_default_context()
        context.load_verify_locations(variables["SSL_CERT_FILE"])
        proxy = urllib.parse.urlsplit(variables["SHUNTER_URL"]).netloc
        with contextlib.closing(http.client.HTTPSConnection(proxy, context=context)) as upstream:
            upstream.set_tunnel(request.host, 443)
            headers = {
                **request.headers,
                "authorization": "Bearer " + variables["SHUNTER_TOKEN"],
                "content-length": str(len(request.body)),
            }
            upstream.request(request.method, request.path, request.body, headers)
            response = upstream.getresponse()
            return response.status, dict(response.getheaders()), response.read()

    def lose_answer(self, request):
        self.answer_well(request)

    def expire_tokens(self, request):
        self.tokens.clear()
        return self.answer_well(request)

    def cut_upload(self, request):
        """Only the first 256 KiB of a chunk arrive."""
        first = int(request.headers["content-range"].split()[1].split("-")[0])
        request.body = request.body[: 256 << 10]
        request.headers["content-range"] = f"bytes {first}-{first + len(request.body) - 1}/*"
        self.answer_well(request)

    def cut_download(self, request):
        status, headers, body = self.answer_well(request)
        return status, headers, body[: len(body) // 2]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_CONNECT(self):
        self.send_response_only(200)
        self.end_headers()
        with self.server.stand_in.tls.wrap_socket(self.connection, server_side=True) as inner:
            Handler(inner, self.client_address, self.server)
        self.close_connection = True

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.command, headers["host"], self.path, headers, body)
        answer = self.server.stand_in.answer(request)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        headers = {"Content-Length": len(body), **headers}
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = self.command != "HEAD" and int(headers["Content-Length"]) > len(
            body
        )

    do_POST = do_PUT = do_DELETE = do_HEAD = do_GET

    def log_message(self, *_):
        pass
