"""Sends Python's direct connections to Google's API hosts through shunter's proxy.

Some libraries ignore `https_proxy`: httplib2 without PySocks, urllib3 on its own, and aiohttp by
default. They would call Google itself, with shunter's token. `shunter exec` and `shunter env` put
this file on PYTHONPATH, so Python runs it at start-up.
"""

import os
import socket
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))
# Google's hosts resolve to this address, by which `connect` recognises them.
_STAND_IN = "127.71.71.71"
_CONNECT = b"CONNECT www.googleapis.com:443 HTTP/1.1\r\nHost: www.googleapis.com:443\r\n\r\n"

_getaddrinfo = socket.getaddrinfo
_connect = socket.socket.connect


def _proxy_for(host: object) -> "tuple[str, int] | None":
    name = host.decode("latin-1") if isinstance(host, bytes) else str(host)
    if name != _STAND_IN and not ("." + name.lower().rstrip(".")).endswith(".googleapis.com"):
        return None
    url = os.environ.get("SHUNTER_PROXY") or os.environ.get("SHUNTER_URL", "")
    address, _, port = url.rpartition(":")
    return ("127.0.0.1", int(port)) if address == "http://127.0.0.1" else None


def _resolve(host: object, *args: object, **kwargs: object) -> object:
    return _getaddrinfo(_STAND_IN if _proxy_for(host) else host, *args, **kwargs)  # type: ignore[arg-type]


def _connect_through_proxy(self: socket.socket, address: "tuple[object, ...] | str") -> None:
    proxy = _proxy_for(address[0]) if isinstance(address, tuple) and address else None
    if proxy is None:
        _connect(self, address)
        return
    if address[1] == 80:
        raise ConnectionRefusedError("shunter answers for Google's hosts only at https:// URLs")
    timeout = self.gettimeout()
    # The proxy is on this machine and answers at once, so even an event loop can wait for it.
    self.settimeout(90)
    try:
        _connect(self, proxy)
        self.sendall(_CONNECT)
        answer = b""
        while not answer.endswith(b"\r\n\r\n"):
            byte = self.recv(1)
            if not byte:
                raise ConnectionResetError("shunter's proxy closed the connection")
            answer += byte
    finally:
        self.settimeout(timeout)
    if not answer.startswith(b"HTTP/1.1 200"):
        raise ConnectionRefusedError(answer.splitlines()[0].decode("latin-1"))


def _run_hidden_sitecustomize() -> None:
    """Python runs only the first module of this name, and the installation may have its own."""
    from importlib.machinery import PathFinder

    folders = [os.path.abspath(folder) for folder in sys.path]
    if _FOLDER not in folders:
        return
    spec = PathFinder.find_spec("sitecustomize", folders[folders.index(_FOLDER) + 1 :])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


socket.getaddrinfo = _resolve  # type: ignore[assignment]
socket.socket.connect = _connect_through_proxy  # type: ignore[method-assign, assignment]
# Where this file is not run, httplib2 trusts only the local authority, and so refuses Google
# before it sends anything. Here it can have the user's roots back, for other hosts.
if os.path.dirname(os.environ.get("HTTPLIB2_CA_CERTS", "")) == _FOLDER:
    os.environ["HTTPLIB2_CA_CERTS"] = (
        os.environ.get("SSL_CERT_FILE") or os.environ["HTTPLIB2_CA_CERTS"]
    )
if __name__ == "sitecustomize":
    _run_hidden_sitecustomize()
