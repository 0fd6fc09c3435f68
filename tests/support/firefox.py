"""Debian's Firefox, through its own protocol, Marionette. Playwright drives only a patched one."""

import contextlib
import json
import shutil
import socket
import subprocess

from harness import require, wait_for

ENTER = "\ue007"
# Marionette chooses its port, and all that is not loopback goes to a proxy that is not there.
PREFERENCES = {
    "marionette.port": 0,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 1,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 1,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
}


class Firefox:
    def __init__(self, connection):
        self.stream = connection.makefile("rwb")
        self.receive()
        self.call("NewSession", acceptInsecureCerts=True, timeouts={"implicit": 30_000})

    def receive(self):
        size = b""
        while (byte := self.stream.read(1)) not in (b":", b""):
            size += byte
        return json.loads(self.stream.read(int(size)))

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, (command, parameters, error["message"])
        return result.get("value") if isinstance(result, dict) else result

    def open(self, url):
        self.call("Navigate", url=url)

    def find(self, xpath):
        [element] = self.call("FindElement", using="xpath", value=xpath).values()
        return element

    def click(self, *labels):
        """Each is the text of a link or a button. The last such one is in any open dialog."""
        for label in labels:
            control = f"(//a|//button)[normalize-space() = '{label}' or @title = '{label}']"
            self.call("ElementClick", id=self.find(f"({control})[last()]"))

    def type(self, label, text):
        self.call("ElementSendKeys", id=self.find(f"//*[@aria-label = '{label}']"), text=text)

    def await_text(self, text):
        script = "return document.body.innerText.replaceAll('\\u00a0', ' ')"
        wait_for(lambda: text in self.call("ExecuteScript", script=script, args=[]))


@contextlib.contextmanager
def open_firefox(folder):
    program = shutil.which("firefox-esr")
    require(program, "./dev examples installs firefox-esr")
    profile = folder / "firefox"
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env={"HOME": str(profile), "PATH": "/usr/bin:/bin"}) as process:
        try:
            chosen = profile / "MarionetteActivePort"
            port = int(wait_for(lambda: chosen.exists() and chosen.read_text(), 120))
            with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
