"""A team's service: `--listen`, named tokens, `login`, /healthz and /metrics."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess

import pytest
import tuning_jobs
from browser import open_browser
from event_files import append, scalars
from harness import make_certificate, pool, processes_with, python, wait_for, write_files
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families
from ranks import free_port

LABEL = "shunter_submitter"


@contextlib.contextmanager
def serving(service, *flags):
    with service.start("serve", "--listen", f"127.0.0.1:{service.port}", *flags) as server:
        assert " Serving " in server.stderr.readline()
        try:
            yield
        finally:
            server.terminate()


@pytest.fixture
def host(make_shunter):
    made = make_shunter()
    made.port = free_port()
    made.url = f"https://localhost:{made.port}"
    return made


@pytest.fixture
def server(host):
    with serving(host):
        yield host


@pytest.fixture
def member(server, make_shunter):
    """Somebody with a state folder of their own, for whom the server is the default target."""
    made = make_shunter()
    made.token = server("tokens", "create", "ada").stdout.strip()
    fingerprint = server.json("status")["fingerprint"]
    made("login", server.url, "--name=team", "--fingerprint", fingerprint, input=made.token)
    made.environment["SHUNTER_TARGET"] = "team"
    yield made
    del made.environment["SHUNTER_TARGET"]
    assert not (made.state / "shunter.db").exists()


def get(server, path, token=None, context=None, **headers):
    context = context or ssl._create_unverified_context()
    connection = http.client.HTTPSConnection("localhost", server.port, context=context)
    connection.request(
        "GET", path, None, headers | ({"Authorization": f"Bearer {token}"} if token else {})
    )
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_a_captured_profile_that_cannot_be_uploaded_is_kept(server, member):
    job = member("submit", member.job_file(pool("sleep 600")), "--output=gs://out/j").stdout.strip()
    capture = 'cd "${1#*=}"; mkdir -p plugins/profile/1; echo trace > plugins/profile/1/a.xplane.pb'
    write_files(member.work, {"tensorboard": f"#!/bin/sh\n{capture}; echo captured; exec sleep 60"})
    (member.work / "tensorboard").chmod(0o755)
    variables = {"PATH": f"{member.work}:{member.environment['PATH']}", "TMPDIR": str(member.work)}
    with member.start("tensorboard", job, env=variables) as board:
        assert board.stdout.readline() == "captured\n"
        server("tokens", "revoke", "ada")
        board.terminate()
        _, said = board.communicate()
    [profile] = member.work.glob("shunter-tensorboard-*/plugins/profile/1/a.xplane.pb")
    assert (board.returncode != 0, profile.read_text()) == (True, "trace\n")
    assert f"still in {profile.parents[3]}" in said
    server("jobs", "cancel", job)


def test_a_member_runs_code_and_moves_files(server, member):
    (member.work / "train.py").write_text("print('trained on', open('/gcs/b/data').read())")
    member("storage", "cp", "-", "gs://b/data", input="digits")
    assert "trained on digits" in member("run", "train.py").stdout
    assert member("storage", "cat", "gs://b/data").stdout == "digits"
    assert str(member.work) not in member("run", "--", "pwd").stdout
    assert member.json("status")["state"] == str(server.state)
    assert "local service" in member("stop", status=2).stderr


def test_a_colleagues_job_gets_a_members_credential_only_with_consent(server, member):
    script = ("--", "sh", "-c", 'echo "$API_KEY" > /gcs/b/seen')
    seen = server.bucket("b") / "seen"
    server("run", "--name=theirs", "--env=API_KEY", *script, env={"API_KEY": "the owner's"})
    mine = {"API_KEY": "mine"}
    assert "add --yes" in member("jobs", "retry", "theirs", env=mine, status=2).stderr
    assert len(member.json("jobs", "list")) == 1
    member("jobs", "retry", "theirs", env=mine, input="y\n")
    wait_for(lambda: seen.read_text() == "mine\n")


def test_the_services_user_runs_a_members_code_only_with_consent(server, member):
    member("run", "--name=theirs", "--", "true")
    assert "ada's, and your copy" in server("jobs", "retry", "theirs", status=2).stderr
    assert len(server.json("jobs", "list")) == 1
    server("jobs", "retry", "theirs", "--follow", input="y\n")


def test_the_tokens_name_is_on_jobs_trials_and_what_they_submit(server, member):
    spec = {"workerPoolSpecs": [pool("true")]}
    forged = {"displayName": "inner", "labels": {LABEL: "bob"}, "jobSpec": spec}
    post = 'curl -sf -H "Authorization: Bearer $SHUNTER_TOKEN" -d "$0" $SHUNTER_URL/v1/$1'
    parent = "projects/local-project/locations/us-central1/customJobs"
    member.run(pool(["sh", "-c", post, json.dumps(forged), parent]))
    tuning_jobs.run(member, tuning_jobs.tuning_job("report 1", trials=1))
    jobs = server.json("jobs", "list", "--trials")
    assert [job["labels"][LABEL] for job in jobs] == ["ada"] * 4
    assert LABEL not in member("jobs", "describe", "inner", "--export").stdout
    own = server("submit", "-", input=json.dumps(forged)).stdout.strip()
    assert LABEL not in server.job(own).get("labels", {})


def test_googles_clients_reach_it_through_a_relay_that_ends_with_them(server, member):
    program = """
        from google.cloud import aiplatform, storage
        bucket = storage.Client().create_bucket("made")
        bucket.blob("large", chunk_size=2**18).upload_from_string(b"x" * 2**20)
        for transport in ("grpc", "rest"):
            aiplatform.init(staging_bucket="gs://made", api_transport=transport)
            task = {"image_uri": "host", "command": ["true"]}
            machine = {"machine_type": "n1-standard-4"}
            pools = [{"replica_count": 1, "machine_spec": machine, "container_spec": task}]
            aiplatform.CustomJob(display_name=transport, worker_pool_specs=pools).submit()
    """
    member.python(program)
    assert (server.state / "buckets/made/large").stat().st_size == 2**20
    assert [job["labels"][LABEL] for job in server.json("jobs", "list")] == ["ada"] * 2
    wait_for(lambda: not processes_with("exec -- " + " ".join(python(program))))


def test_a_revoked_token_ends_at_once_and_its_job_goes_on(server, member):
    job = member.submit(pool("sleep 1"))
    assert [token["name"] for token in server.json("tokens", "list")] == ["ada"]
    assert member.token.split(".")[2] not in (server.state / "tokens/ada").read_text()
    assert "already" in server("tokens", "create", "ada", status=2).stderr
    server("tokens", "revoke", "ada")
    assert "revoked" in member("jobs", "list", status=1).stderr
    server("tokens", "create", "ada")
    assert "revoked" in member("jobs", "list", status=1).stderr
    assert server.wait(job)["state"] == "JOB_STATE_SUCCEEDED"


@pytest.mark.parametrize("name", ["Ada", "../token", "a.b", "", "a" * 64])
def test_a_tokens_name_is_plain(shunter, name):
    assert "cannot name a token" in shunter("tokens", "create", name, status=2).stderr


def test_only_health_is_open_and_nothing_is_served_in_the_clear(server):
    token = server("tokens", "create", "ada").stdout.strip()
    assert get(server, "/healthz") == (200, '{"status":"ok"}\n')
    for wrong in (None, token[:-1], "member.../token.x", "member.bob."):
        assert get(server, "/metrics", wrong)[0] == 401
    assert get(server, "/metrics", token, Origin="https://example.org")[0] == 403
    with socket.create_server(("127.0.0.1", 0)) as other:
        for request in ("GET /healthz", f"CONNECT 127.0.0.1:{other.getsockname()[1]}"):
            with socket.create_connection(("127.0.0.1", server.port)) as plain:
                plain.sendall(f"{request} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                assert plain.recv(100).startswith(b"HTTP/1.1 403")


def test_prometheus_reads_the_metrics(server, member):
    member.run(pool("true"))
    member.run(pool("false"), status=1)
    running = member.submit(pool("sleep 600"))
    wait_for(lambda: member.state_of(running) == "RUNNING")
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(get(server, "/metrics", member.token)[1])
        for sample in family.samples
    }
    ended = [
        samples["shunter_jobs_ended_total", end] for end in ("succeeded", "failed", "cancelled")
    ]
    assert (samples["shunter_jobs", "running"], ended) == (1, [1, 1, 0])
    assert samples["shunter_free_bytes", "state"] > 0
    member("jobs", "cancel", running)


def test_login_says_what_is_wrong_and_stores_nothing(server, make_shunter):
    user = make_shunter()
    token = server("tokens", "create", "ada").stdout
    pin = ["--fingerprint", server.json("status")["fingerprint"]]
    for words, given, message in [
        ([server.url], token, "--fingerprint"),
        ([server.url, pin[0], "sha256//" + "A" * 43 + "="], token, "does not have the fingerprint"),
        ([server.url, *pin], "member.ada.0", "revoked, or is not"),
        ([server.url, *pin], "", "holds no token"),
        ([server.url, *pin, "--name=vertex"], token, "cannot name a target"),
        ([server.url.replace("https", "http")], token, "https://HOST:PORT"),
    ]:
        assert message in user("login", *words, input=given, status=None).stderr
    assert user.json("login") == []
    user("login", server.url, *pin, input="\ufeff" + token.strip() + "\r\n")
    assert user.json("login") == [{"name": "localhost", "url": server.url}]
    user("logout", "localhost")
    assert "no target" in user("--target=localhost", "jobs", "list", status=2).stderr


def test_a_sites_certificate_is_served_with_its_chain_and_renewed(host, make_shunter, folder):
    root = make_certificate(folder, "root")
    middle = make_certificate(folder, "middle", root)

    def issue():
        leaf = make_certificate(folder, "localhost", middle)
        (folder / "chain.pem").write_text(leaf.read_text() + middle.read_text())
        return ssl.PEM_cert_to_DER_cert(leaf.read_text())

    def served():
        return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(("localhost", host.port)))

    issue()
    files = ["--tls-cert", folder / "chain.pem", "--tls-key"]
    wrong = host("serve", f"--listen=127.0.0.1:{host.port}", *files, folder / "root.key", status=2)
    assert "The key is not the certificate's" in wrong.stderr
    with serving(host, *files, folder / "localhost.key"):
        user = make_shunter()
        user("login", host.url, "--ca-file", root, input=host("tokens", "create", "ada").stdout)
        renewed = issue()
        wait_for(lambda: served() == renewed)
        assert user.json("--target=localhost", "jobs", "list") == []


def test_following_a_job_outlasts_a_restart_of_the_service(host, make_shunter):
    user = make_shunter()
    script = "echo one; until test -e /gcs/b/go; do sleep 0.05; done; echo two"
    with serving(host):
        bucket = host.bucket("b")
        pin = host.json("status")["fingerprint"]
        user("login", host.url, "--fingerprint", pin, input=host("tokens", "create", "ada").stdout)
        run = user.start(
            "--target=localhost", "run", "--", "sh", "-c", script, stderr=subprocess.STDOUT
        )
        next(line for line in run.stdout if line.endswith("one\n"))
    next(line for line in run.stdout if "does not answer" in line)
    (bucket / "go").touch()
    with serving(host), run:
        assert run.stdout.read().count("two") == 1
    assert run.returncode == 0


def test_a_member_enters_only_their_own_jobs(server, member):
    hold = ["--", "sleep", "600"]
    own = member("submit", "--env=API_KEY", *hold, env={"API_KEY": "adas-key"}).stdout.strip()
    theirs = server("submit", "--web-access", *hold).stdout.strip()
    wait_for(lambda: {server.state_of(job) for job in (own, theirs)} == {"RUNNING"})
    assert member("jobs", "shell", own, input="echo $API_KEY").stdout == "adas-key\n"
    assert "adas-key" not in json.dumps(server.job(own))
    assert "ada may not enter" in member("jobs", "shell", theirs, status=1).stderr
    server("jobs", "shell", own, "--", "true")
    server("jobs", "cancel", own, theirs)


def test_a_name_means_ones_own_job_first(server, member):
    hold = ["submit", "--name=train", "--", "sleep", "600"]
    first, own, last = (who(*hold).stdout.strip() for who in (server, member, server))
    rows = [line.split()[:2] for line in member("jobs", "list").stdout.splitlines()]
    assert [owner for _, owner in rows] == ["OWNER", "(service)", "ada", "(service)"]
    member("jobs", "cancel", "train")
    assert [server.state_of(job) == "CANCELLED" for job in (first, own, last)] == [
        False,
        True,
        False,
    ]
    member("jobs", "delete", "train", "--yes")
    assert "belongs to the service's own user" in member("jobs", "cancel", "train", status=1).stderr
    member(*hold)
    assert server.job("train")["name"].endswith(last)
    assert "administrator" in member("gc", "--jobs", "--older-than=0", "--yes", status=1).stderr
    server("jobs", "cancel", *(job["name"] for job in server.json("jobs", "list")))


def test_a_member_gets_a_shell_a_console_and_a_jobs_event_files(server, member):
    append(server.work, scalars("loss", [(1, 0.5)]), "events")
    member("storage", "cp", server.work / "events", "gs://out/job/logs/events.out.tfevents.1")
    flags = ["--web-access", "--output=gs://out/job"]
    job = member("submit", member.job_file(pool("sleep 600")), *flags).stdout.strip()
    link = wait_for(lambda: member.job(job).get("webAccessUris"))["workerpool0-0"]
    assert link.startswith(f"https://127.0.0.1:{server.port}/console/jobs/")
    assert member("jobs", "shell", job, input="echo $RANK").stdout == "0\n"

    write_files(member.work, {"tensorboard": '#!/bin/sh\ncat "${1#*=}"/logs/*'})
    (member.work / "tensorboard").chmod(0o755)
    path = {"PATH": f"{member.work}:{member.environment['PATH']}"}
    shown = member("tensorboard", job, env=path, input=b"", text=False).stdout
    assert shown == (server.work / "events").read_bytes()

    with open_browser() as browser:
        page = browser.new_page(ignore_https_errors=True)
        page.goto(member.json("console", job)["url"])
        expect(page.locator("dt:text-is('Owner') + dd")).to_have_text("ada")
        server("tokens", "revoke", "ada")
        expect(page.get_by_label("Token")).to_be_visible()
    server("jobs", "cancel", job)
