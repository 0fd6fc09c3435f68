"""Programs that read only the system's roots trust the service, and nothing else changes."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from contract import SYSTEM_ROOTS_ONLY
from harness import PROGRAM, ROOT, pool, python, require, write_files

DEBIAN = Path("/etc/ssl/certs/ca-certificates.crt")
# Without these variables, curl and OpenSSL read the paths that they were built with.
BY_DEFAULT = """
    unset SSL_CERT_FILE CURL_CA_BUNDLE
    curl -sS https://storage.googleapis.com/storage/v1/b
    python3 -c "import ssl; assert 'shunter' in str(ssl.create_default_context().get_ca_certs())"
"""


def test_under_exec_and_env(shunter):
    before = DEBIAN.read_bytes()
    assert shunter.python(SYSTEM_ROOTS_ONLY).stdout == "trusted\n"
    assert shunter("exec", "--", "sh", "-ec", BY_DEFAULT).stderr == ""
    prepared = shunter.environment | shunter.variables
    assert subprocess.check_output(python(SYSTEM_ROOTS_ONLY), env=prepared) == b"trusted\n"
    assert DEBIAN.read_bytes() == before
    del prepared["LD_PRELOAD"]
    refused = subprocess.run(python(SYSTEM_ROOTS_ONLY), env=prepared, capture_output=True)
    assert b"CERTIFICATE_VERIFY_FAILED" in refused.stderr


def test_for_an_ordinary_user(make_shunter, folder):
    require(os.geteuid() == 0, "needs root, to become another user")
    folder.chmod(0o755)
    become = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
    shunter = make_shunter(wrapper=become, program=shutil.copy(PROGRAM, folder))
    shunter.environment["PATH"] = "/usr/bin:/bin"
    subprocess.run(["chown", "-R", "54321:54321", shunter.work.parent], check=True)
    assert shunter.python(SYSTEM_ROOTS_ONLY).stdout == "trusted\n"
    assert shunter.run(pool(python(SYSTEM_ROOTS_ONLY))).stdout.endswith("trusted\n")


def test_a_command_keeps_its_process_its_namespaces_and_the_real_file(shunter):
    script = f"echo $$; readlink /proc/self/ns/mnt /proc/self/ns/user; cp {DEBIAN} copy; exit 7"
    with shunter.start("exec", "--", "sh", "-c", script) as command:
        out, err = command.communicate()
    namespaces = [os.readlink(f"/proc/self/ns/{kind}") for kind in ("mnt", "user")]
    assert (out.split(), err, command.returncode) == ([str(command.pid), *namespaces], "", 7)
    assert (shunter.work / "copy").read_bytes() == DEBIAN.read_bytes()


def test_the_users_own_libraries_come_first_and_shunters_once(shunter):
    show = ["printenv", "LD_PRELOAD"]
    own = "libm.so.6 libz.so.1"
    nested = shunter("exec", "--", PROGRAM, "exec", "--", *show, env={"LD_PRELOAD": own})
    replica = shunter.run(pool(show, env=[{"name": "LD_PRELOAD", "value": own}]))
    for run in (nested, replica):
        libraries = [Path(path).name for path in run.stdout.split()[-1].split(":")]
        assert libraries == [*own.split(), "libshunter-trust.so"]


def test_a_command_that_replaces_ld_preload_keeps_the_library(shunter):
    starter = """
        import os, subprocess
        show, own = ["/usr/bin/printenv", "LD_PRELOAD"], {"LD_PRELOAD": "libm.so.6"}
        subprocess.run(show, env=own)
        os.waitpid(os.posix_spawn(show[0], show, own), 0)
        os.waitpid(os.posix_spawnp("printenv", show, own), 0)
        os.environ.update(own)
        os.execv(show[0], show)
    """
    script = f"""
        LD_PRELOAD=libm.so.6 printenv LD_PRELOAD
        env LD_PRELOAD=libm.so.6 printenv LD_PRELOAD
        {shlex.join(python(starter))}
        LD_PRELOAD= printenv LD_PRELOAD
    """
    *kept, emptied = shunter("exec", "--", "sh", "-ec", script).stdout.splitlines()
    names = [[Path(path).name for path in line.split(":")] for line in kept]
    assert (names, emptied) == ([["libm.so.6", "libshunter-trust.so"]] * 6, "")
    replica = shunter.run(pool(f"LD_PRELOAD=libm.so.6 {shlex.join(python(SYSTEM_ROOTS_ONLY))}"))
    assert replica.stdout.endswith("trusted\n")


@pytest.mark.parametrize("compiler", ["musl-gcc", "gcc -fsanitize=address"])
def test_other_runtimes_get_the_real_roots_and_then_the_authority(shunter, compiler):
    require(shutil.which(compiler.split()[0]), f"needs {compiler}")
    reader = shunter.work / "reader"
    source = ROOT / "tests/support/programs/read_roots.c"
    subprocess.run([*compiler.split(), source, "-o", reader], check=True)
    (shunter.work / "link.pem").symlink_to(DEBIAN)
    shutil.copy(DEBIAN, shunter.work / "copy.pem")
    authority = Path(shunter.variables["HTTPLIB2_CA_CERTS"]).read_text()

    def read(path):
        # On newer kernels the sanitizer fails under address randomisation.
        return shunter("exec", "--", "setarch", "--addr-no-randomize", reader, path).stdout.split()

    assert read(DEBIAN) == read("link.pem") == (DEBIAN.read_text() + authority).split()
    assert read("copy.pem") == DEBIAN.read_text().split()


def test_a_certificate_without_buckets_hosts_stays_and_gets_a_second(make_shunter):
    old = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=old", "-keyout", "key"]
    names = ["-addext", "subjectAltName=DNS:*.googleapis.com"]
    shunter = make_shunter()
    subprocess.run(["openssl", *old, *names, "-out", "cert"], cwd=shunter.work, check=True)
    certificate, key = ((shunter.work / name).read_text() for name in ("cert", "key"))
    stored = {"authority_pem": certificate, "server_pem": certificate, "server_key_pem": key}
    write_files(shunter.state, {"certificates.json": json.dumps(stored)})
    (shunter.bucket("b") / "x").write_text("read\n")
    curl = 'curl -sS -H "Authorization: Bearer $SHUNTER_TOKEN"'
    script = f"""
        {curl} --cacert {shlex.quote(str(shunter.work / "cert"))} https://storage.googleapis.com/b/x
        {curl} https://b.storage.googleapis.com/x
    """
    assert shunter("exec", "--", "sh", "-ec", script).stdout == "read\nread\n"
    upgraded = (shunter.state / "certificates.json").read_text()
    shunter("stop")
    assert shunter.run(pool(script)).stdout.count("read\n") == 2
    assert (shunter.state / "certificates.json").read_text() == upgraded
