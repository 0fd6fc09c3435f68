"""deploy/kubernetes.yaml, applied to the Kubernetes bed."""

import os
import re

import yaml
from contract import HOLD, READ_OBJECT, hold, release
from engines import derive_image
from harness import PROGRAM, ROOT, make_certificate, python, wait_for


class Deployed:
    def __init__(self, bed, apply, folder, changes=None, programs=None):
        self.bed = bed
        libraries = re.findall(r"=> (\S+)", bed("ldd", PROGRAM).stdout)
        files = {"/usr/local/bin/shunter": PROGRAM, **{"/usr" + path: path for path in libraries}}
        settings = {"Entrypoint": ["shunter"], "Cmd": ["serve"]}
        derive_image(bed, "localhost/shunter:1", settings, files | (programs or {}))
        text = (ROOT / "deploy/kubernetes.yaml").read_text()
        for old, new in {"REGISTRY/shunter": "localhost/shunter:1", **(changes or {})}.items():
            assert old in text
            text = text.replace(old, new)
        objects = list(yaml.safe_load_all(text))
        apply(*objects)
        for claim in (one for one in objects if one["kind"] == "PersistentVolumeClaim"):
            name = claim["metadata"]["name"]
            path = f"{bed.folder}/{name}"
            bed("install", "-d", "-o", 10001, "-g", 10001, path)
            spec = {
                "capacity": {"storage": "1Ti"},
                "accessModes": claim["spec"]["accessModes"],
                "claimRef": claim["metadata"],
                "hostPath": {"path": path},
            }
            volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}}
            apply(volume | {"spec": spec})
        self.certificate = make_certificate(folder, "shunter.test")
        pair = ["--cert", self.certificate, "--key", self.certificate.with_suffix(".key")]
        self.kubectl("create", "secret", "tls", "shunter-tls", *pair)
        self.find_service()

    def kubectl(self, *words):
        return self.bed("kubectl", "--namespace=shunter", *words).stdout

    def find_service(self):
        """The bed has no ClusterIP, so the name leads to the pod."""
        pods = ["get", "pods", "-l", "app=shunter"]
        wait_for(lambda: "1/1" in self.kubectl(*pods), 120)
        line = "1i " + self.kubectl(*pods, "-ojsonpath={.items[0].status.podIP}") + " shunter.test"
        self.bed("sed", "-i", "-e", line, "-e", "/shunter.test/d", "/etc/hosts")

    def run_a_job_through_a_replacement(self, user):
        token = self.kubectl("exec", "deploy/shunter", "--", "shunter", "tokens", "create", "ada")
        user("login", "https://shunter.test:8443", "--ca-file", self.certificate, input=token)
        user.environment["SHUNTER_TARGET"] = "shunter.test"
        job = hold(
            user, 1, f"{HOLD}; touch /gcs/out/made$RANK; python3 -c '{python(READ_OBJECT)[2]}'"
        )
        self.kubectl("delete", "pod", "-l", "app=shunter")
        self.find_service()
        log = release(user, job)
        assert (log.count("started"), "read hello" in log) == (2, True)
        assert os.stat(f"{self.bed.folder}/shunter-shared/buckets/out/made1").st_uid == 10001
        wait_for(lambda: not self.kubectl("get", "jobs,pods,services", "-l", "shunter/attempt"))
        del user.environment["SHUNTER_TARGET"]
