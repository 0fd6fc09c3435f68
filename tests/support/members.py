"""A member of a team, who calls a service on its loopback address."""


class Member:
    def __init__(self, shunter, name, *flags):
        self.shunter = shunter
        self.token = shunter("tokens", "create", name, *flags).stdout.strip()
        self.headers = {"authorization": f"Bearer {self.token}"}

    def http(self, method, path, body=None, **headers):
        return self.shunter.http(
            method, path, body, {"Authorization": f"Bearer {self.token}", **headers}
        )

    def ok(self, *request):
        response = self.http(*request)
        assert response.status in (200, 204), (request, response.content)
        return getattr(response, "data", response.content)

    def make(self, path, resource):
        """The name of the new resource."""
        made = self.ok("POST", path, resource)
        return made.get("response", made)["name"]

    def refused(self, *request):
        """The message of the refusal."""
        response = self.http(*request)
        assert response.status == 403, (request, response.status, response.content)
        return response.data["error"]["message"]
