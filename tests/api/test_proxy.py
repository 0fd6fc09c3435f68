"""Hosts other than Google's, from a prepared shell and from replicas. All are local."""

import functools
import http.server
import os
import select
import socket
import socketserver
import ssl
import subprocess
import threading
import zipfile

import pytest
from harness import UNTIL_GO, pool, python, require, wait_for, write_files

# Loopback is in no_proxy, so this makes a client use the proxy as it would for any other host.
THROUGH_PROXY = "no_proxy= NO_PROXY="


def serve(server):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


@pytest.fixture
def site(shunter):
    """An HTTPS server with a wheel on it, whose certificate the user's shell trusts."""
    folder = shunter.work
    request = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=site "
        "-addext subjectAltName=DNS:localhost -keyout key.pem -out site.pem"
    )
    subprocess.run(request.split(), cwd=folder, check=True, capture_output=True)
    (folder / "weights").write_text("model weights")
    with zipfile.ZipFile(folder / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny works')")
        wheel.writestr(
            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n"
        )
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem", folder / "key.pem")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        shunter.environment["REQUESTS_CA_BUNDLE"] = str(folder / "site.pem")
        yield f"https://localhost:{serve(server).server_port}"
        server.shutdown()


class UsersProxy(socketserver.StreamRequestHandler):
    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.heads.append(head)
        with socket.create_connection(("127.0.0.1", int(head.split()[1].split(":")[1]))) as target:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {target: self.connection, self.connection: target}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_pip_works_in_a_shell_and_in_a_distributed_job(shunter, site):
    wheel = f"{site}/tiny-1-py3-none-any.whl"
    shunter("exec", "--", "sh", "-c", f"{THROUGH_PROXY} pip download -q -d got {wheel}")
    assert (shunter.work / "got/tiny-1-py3-none-any.whl").exists()
    script = f"{THROUGH_PROXY} pip install -q {wheel} && python3 -m tiny"
    assert "tiny works" in shunter.run(pool(script), pool("true")).stdout


def test_a_replicas_download_does_not_depend_on_the_service(shunter, site):
    script = f"""
        until test -e "$HOME/go"; do sleep 0.02; done
        {THROUGH_PROXY} curl -sS -o "$HOME/got" {site}/weights
    """
    job = shunter.submit(pool(script), pool("true"))
    wait_for(lambda: shunter.state_of(job) == "RUNNING")
    shunter.kill_service()
    (shunter.work.parent / "go").touch()
    got = shunter.work.parent / "got"
    wait_for(lambda: got.exists() and got.read_text() == "model weights")


def test_the_users_own_proxy_is_kept_even_when_env_runs_twice(shunter, site):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), UsersProxy) as proxy:
        proxy.heads, proxy.daemon_threads = [], True
        shunter.environment["https_proxy"] = (
            f"http://me:p%40ss@127.0.0.1:{serve(proxy).server_address[1]}"
        )
        fetch = f"{THROUGH_PROXY} curl -sS {site}/weights"
        assert (
            "weights"
            in shunter("exec", "--", *shunter.command, "exec", "--", "sh", "-c", fetch).stdout
        )
        assert "weights" in shunter.run(pool(fetch)).stdout
        shunter("exec", "--", "curl", "-sS", "https://storage.googleapis.com/b/o")
        proxy.shutdown()
    assert [head.split()[1] for head in proxy.heads] == [site.removeprefix("https://")] * 2
    assert all("Proxy-Authorization: Basic bWU6cEBzcw==" in head for head in proxy.heads)


def answer_to_connect(proxy, site, user):
    program = f"""
        import os, socket
        address = socket.getaddrinfo("127.0.0.1", {proxy.split(":")[-1]})[0][4]
        os.setuid({user})
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::ffff:127.0.0.1")):
            with socket.socket(family) as connection:
                connection.connect((host, address[1]))
                connection.sendall(b"CONNECT {site.removeprefix("https://")} HTTP/1.1\\r\\n\\r\\n")
                print(connection.recv(100).split()[1].decode())
    """
    return subprocess.check_output(python(program), text=True).split()


def test_the_tunnels_of_the_service_and_of_a_job_serve_only_their_user(shunter, site):
    require(os.geteuid() == 0, "needs root, to act as another user")
    job = shunter.submit(pool(f"echo $https_proxy; {UNTIL_GO}"))
    [relay] = wait_for(lambda: shunter.output(job))
    for proxy in (shunter.variables["https_proxy"], relay):
        assert answer_to_connect(proxy, site, user=0) == ["200"] * 2
        assert answer_to_connect(proxy, site, user=12345) == ["403"] * 2
    # A relay passes what it does not recognise to this socket, whoever sent it.
    with socket.socket(socket.AF_UNIX) as door:
        door.connect(str(shunter.state / "service.sock"))
        door.sendall(f"CONNECT {site.removeprefix('https://')} HTTP/1.1\r\n\r\n".encode())
        assert door.recv(100).startswith(b"HTTP/1.1 403")


def test_python_clients_that_ignore_the_proxy_still_reach_the_service(shunter, site):
    require(len(socket.if_nameindex()) == 1, "needs a network with no way to Google")
    write_files(shunter.work, {"own/sitecustomize.py": "print('own')"})
    program = f"""
        import asyncio, sys
        sys.modules["socks"] = None
        import aiohttp, httplib2, urllib3
        from googleapiclient import discovery

        print(discovery.build("ml", "v1").projects().jobs().list(parent="projects/p").execute())
        print(httplib2.Http().request("{site}/weights")[1].decode())
        url = "https://www.googleapis.com/healthz"
        print(urllib3.request("GET", url).json()["status"])

        async def main():
            async with aiohttp.ClientSession() as session, session.get(url) as answer:
                print((await answer.json())["status"])

        asyncio.run(main())
    """
    said = shunter.python(program, env={"PYTHONPATH": str(shunter.work / "own")}).stdout
    assert said.splitlines() == ["own", "{}", "model weights", "ok", "ok"]


def test_python_is_told_why_plain_http_to_google_is_refused(shunter):
    require(len(socket.if_nameindex()) == 1, "needs a network with no way to Google")
    program = "import urllib.request as r; r.urlopen('http://storage.googleapis.com/b/o')"
    assert "only at https://" in shunter.python(program, status=1).stderr


def test_where_python_skips_the_hook_httplib2_trusts_no_outside_server(shunter, site):
    program = f"import httplib2; httplib2.Http().request('{site}/weights')"
    refused = shunter("exec", "--", "python3", "-I", "-c", program, status=1)
    assert "CERTIFICATE_VERIFY_FAILED" in refused.stderr


def test_another_of_googles_apis_is_answered_here_and_named(shunter):
    answer = shunter("exec", "--", "curl", "-sS", "https://bigquery.googleapis.com/v2/x").stdout
    assert "does not implement the API bigquery.googleapis.com" in answer


def test_the_local_authority_is_limited_to_googles_api_hosts(shunter):
    bundle = shunter.variables["SSL_CERT_FILE"]
    with open(bundle) as file:
        authority = "-----BEGIN" + file.read().split("-----BEGIN")[-1]
    text = subprocess.check_output(
        ["openssl", "x509", "-noout", "-text"], input=authority, text=True
    )
    assert "Name Constraints: critical Permitted: DNS:googleapis.com" in " ".join(text.split())


@pytest.mark.parametrize("user", ["0", "1000"])
def test_a_distributed_job_reaches_other_machines_over_plain_tcp(shunter, user):
    """The other machine is an address in a network namespace that this test makes."""
    require(os.geteuid() == 0, "needs root, to make a network and open /dev/net/tun")
    client = "import socket; print(socket.create_connection(('192.0.2.1', 80)).recv(9))"
    file = shunter.job_file(pool(["python3", "-c", client]), pool("true"))
    server = (
        "import socket; s = socket.create_server(('192.0.2.1', 80)); s.accept()[0].send(b'hello')"
    )
    become = "" if user == "0" else f"unshare --map-user={user} --map-group={user}"
    script = f"""
        PATH=$PATH:/usr/sbin
        ip link set lo up && ip address add 192.0.2.1/32 dev lo
        timeout 60 python3 -c "{server}" &
        until ss -ltn | grep -q :80; do sleep 0.02; done
        {become} "$0" run "$1"
    """
    command = ["unshare", "--net", "sh", "-ec", script, shunter.command[-1], file]
    assert "hello" in subprocess.check_output(command, env=shunter.environment, text=True)
