"""The executors' contract on two nodes of Kubernetes, and pulls that take long."""

import pytest
from contract import Contract, failure
from engines import BASE, running_bed, services_in, spread_over_nodes
from registries import Registries

# Stands before the open registry. It fails the pulls of /down, and the first of another image; the
# second takes longer than any patience with the first one's error.
UNSTEADY = """
import http.server, time
pulls = 0
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        global pulls
        begins = self.command == "HEAD" and self.path.endswith("/manifests/slow")
        pulls += begins
        if "/down/" in self.path or pulls == 1:
            return self.send_error(503)
        time.sleep(20 * begins)
        self.send_response(307)
        self.send_header("Location", "http://127.0.0.1:5001" + self.path)
        self.end_headers()
    do_HEAD = do_GET
http.server.test(Handler, port=5005, bind="127.0.0.1")
"""


@pytest.fixture(scope="module")
def bed():
    with running_bed("kubernetes") as made:
        made.extend()
        yield made


@pytest.fixture
def make(bed, folder):
    config = {"executor": "kubernetes", "kubernetes": spread_over_nodes(folder)}
    with services_in(folder, bed, BASE, config) as maker:
        yield maker


@pytest.fixture
def service(make):
    return make()


@pytest.fixture
def leftovers(bed):
    return lambda: bed("kubectl", "get", "jobs,pods,services", "-l", "shunter/attempt").stdout


class TestTwoNodes(Contract):
    @pytest.fixture
    def roomy(self, make):
        return make(resources=[{"cpus": 0, "memoryGb": 1}])


def test_a_pull_that_fails_once_and_is_then_slow_is_waited_for(bed, make):
    Registries(bed).push("slow", "pulled")
    bed.daemon("python3", "-c", UNSTEADY)
    bed.await_port("127.0.0.1:5005")
    # Only that node has the registry on its loopback.
    rule = {"cpus": 0, "nodeSelector": {"kubernetes.io/hostname": "bed"}}
    service = make(resources=[rule])
    job = service.submit(service.pool("cat /version", imageUri="127.0.0.1:5005/trainer:slow"))
    assert "503" in failure(service, service.pool("true", imageUri="127.0.0.1:5005/down:1"))
    assert service.wait(job)["state"] == "JOB_STATE_SUCCEEDED"
    assert (service.output(job), "503" in service.log(job)) == (["pulled"], True)
