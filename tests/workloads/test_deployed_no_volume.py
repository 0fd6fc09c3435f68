"""deploy/kubernetes.yaml with the changes that docs/kubernetes.md gives for no shared volume."""

import json

import pytest
from deployed import Deployed
from engines import BASE, running_bed, services_in
from remote_contract import gcsfuse

# Stands for a ClusterIP, which the bed lacks: it passes each connection to the service's pod.
CLUSTER_IP = """
import contextlib, socket, threading
def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
def serve(near):
    with near, socket.create_connection(("shunter.test", 8444), 3) as far:
        far.settimeout(None)
        far.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 5000)
        threading.Thread(target=copy, args=(near, far)).start()
        copy(far, near)
server = socket.create_server(("", 8444))
while True:
    threading.Thread(target=serve, args=(server.accept()[0],)).start()
"""


@pytest.fixture
def bed():
    with running_bed("kubernetes") as made:
        yield made


def test_the_deployed_service_needs_no_shared_volume_and_is_replaced_under_a_job(bed, folder):
    node = bed("kubectl", "get", "node", "bed", "-ojsonpath={.status.addresses[0].address}").stdout
    bed.daemon("python3", "-c", CLUSTER_IP)
    changes = {
        "ReadWriteMany": "ReadWriteOnce",
        "claim: shunter-shared": "hostPath: false",
        '":8444"': f"{node}:8444",
    }

    def apply(*items):
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        bed("kubectl", "apply", "-f-", input=text)

    deployed = Deployed(bed, apply, folder, changes, {"/usr/local/bin/gcsfuse": gcsfuse()})
    with services_in(folder, bed, BASE, {}) as make:
        deployed.run_a_job_through_a_replacement(make())
