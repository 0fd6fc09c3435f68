"""`shunter reduce`, and the C library as a C programmer gets it."""

import contextlib
import random
import socket
import struct
import subprocess
import threading

import pytest
from harness import PROGRAM, ROOT
from ranks import error_of

SUM = """
    import numpy as np
    from shunter.collective import Group
    with Group() as group:
        for _ in range(20):
            values = np.full(300_000, group.rank + 1.0)
            assert (group.allreduce(values) == 3).all()
"""


def connect(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)))


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.1", "localhost", "[::1]"])
def test_a_reducer_without_a_secret_serves_on_loopback(cluster, host):
    cluster.add_reducer(host, SHUNTER_REDUCE_SECRET="")
    cluster.run(2, SUM, SHUNTER_REDUCE_SECRET="")
    assert cluster.bytes_served()[0] > 0


@pytest.mark.parametrize("program", [(PROGRAM, "reduce"), (ROOT / "build/shunter-reducer",)])
@pytest.mark.parametrize("host", ["0.0.0.0", "", "0", "[::]", "[::ffff:0.0.0.0]", "192.0.2.7"])
def test_a_reducer_without_a_secret_refuses_other_addresses(cluster, program, host):
    reducer = cluster.spawn([*program, "--listen", f"{host}:0"], SHUNTER_REDUCE_SECRET="")
    assert reducer.wait(60) == 2
    assert "Set SHUNTER_REDUCE_SECRET" in reducer.stderr.read()


def test_a_worker_refuses_a_reducer_that_lacks_its_secret(cluster):
    address = cluster.add_reducer(SHUNTER_REDUCE_SECRET="")
    for rank in cluster.start(2, SUM):
        assert f"reducer {address}: it cannot prove that it knows the secret" in error_of(rank)


def test_ipv6(cluster):
    cluster.add_reducer("[::1]")
    cluster.run(2, SUM, MASTER_ADDR="::1")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "either --listen ADDRESS:PORT or --export DIR"),
        (["--listen", "2222"], 'has "2222". Write HOST:PORT'),
        (["--listen", "127.0.0.1:99999"], "Write HOST:PORT"),
        (["--listen", "127.0.0.1:0", "--threads", "9999"], "at most 256 threads"),
    ],
)
def test_wrong_flags_are_refused(shunter, words, message):
    assert message in shunter("reduce", *words, status=2).stderr


def test_a_port_in_use_is_named(shunter, cluster):
    address = cluster.add_reducer()
    error = shunter("reduce", "--listen", address, status=1).stderr
    assert f"Cannot listen on {address}: Address already in use" in error


def test_strangers_harm_no_job_even_when_they_take_every_descriptor(cluster):
    limited = ("prlimit", "--nofile=100", ROOT / "build/shunter-reducer")
    address = cluster.add_reducer(program=limited, SHUNTER_REDUCE_THREADS="2")
    idle = [connect(address) for _ in range(200)]
    ranks = cluster.start(2, SUM)
    noise = random.Random(1)
    for turn in range(300):
        with connect(address) as link:
            link.sendall([b"", b"GET / HTTP/1.1\r\n\r\n", noise.randbytes(500)][turn % 3])
    assert [rank.communicate()[1] for rank in ranks] == ["", ""]
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert "Dropped a connection" in cluster.reducers[address].stderr.readline()
    for link in idle:
        link.close()


def test_a_worker_with_the_wrong_secret_is_told_so(cluster):
    address = cluster.add_reducer()
    for rank in cluster.start(2, SUM, SHUNTER_REDUCE_SECRET="a guess"):
        assert f"refused by reducer {address}. Give both the same SHUNTER_" in error_of(rank)
    assert "it lacks the secret" in cluster.reducers[address].stderr.readline()
    cluster.run(2, SUM)


@pytest.mark.parametrize(
    ("greeting", "message"),
    [
        (b"shunterR" + struct.pack("<I", 1), "it speaks wire version 1, and rank"),
        (b"SSH-2.0-OpenSSH_9.2\r\n", "another kind of program answers"),
    ],
)
def test_something_else_at_a_reducers_address_is_named(cluster, greeting, message):
    links = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def greet():
            # One rank may fail, and tell the other, before that one calls.
            with contextlib.suppress(OSError):
                links.append(link := server.accept()[0])
                link.sendall(greeting)

        for _ in range(2):
            threading.Thread(target=greet, daemon=True).start()
        reducers = f"127.0.0.1:{server.getsockname()[1]}"
        for rank in cluster.start(2, SUM, SHUNTER_REDUCERS=reducers):
            assert message in error_of(rank)
        server.shutdown(socket.SHUT_RDWR)


def test_a_c_program_needs_only_the_exported_files(shunter, cluster, folder):
    kit = folder / "kit"
    shunter("reduce", "--export", kit)
    compiler = ["gcc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{kit}"]
    libraries = [f"-L{kit}", "-lshunter-reduce", f"-Wl,-rpath,{kit}"]
    source = ROOT / "tests/support/programs/allreduce.c"
    subprocess.run([*compiler, source, *libraries, "-o", folder / "program"], check=True)
    cluster.add_reducer(program=[kit / "shunter-reducer"])
    launch = "import os, sys; os.execv(sys.argv[1], sys.argv[1:])"
    assert cluster.run(3, launch, folder / "program") == ["6 30\n"] * 3

    needed = subprocess.check_output(["ldd", kit / "libshunter-reduce.so"], text=True)
    assert {line.split()[0] for line in needed.splitlines() if "=>" in line} <= {
        "libc.so.6",
        "libdl.so.2",
        "libm.so.6",
        "libpthread.so.0",
    }
