"""A service that listens for a team, and members who have logged in to it."""

import contextlib
import copy
from pathlib import Path

from ranks import free_port


@contextlib.contextmanager
def team_of(owner, *flags):
    """Gives a function from a name to that member, whose commands run where the owner's do."""
    address = f"127.0.0.1:{free_port()}"

    def member(name, *token_flags):
        token = owner("tokens", "create", name, *token_flags).stdout
        made = copy.copy(owner)
        own = Path(owner.environment["HOME"], f"member-{name}")
        made.environment = owner.environment | {
            "SHUNTER_STATE": str(own / "state"),
            "XDG_CONFIG_HOME": str(own / "config"),
        }
        pin = owner.json("status")["fingerprint"]
        made("login", f"https://{address}", "--name=team", "--fingerprint", pin, input=token)
        made.environment["SHUNTER_TARGET"] = "team"
        return made

    with owner.start("serve", "--listen", address, *flags) as server:
        assert " Serving " in server.stderr.readline()
        try:
            yield member
        finally:
            live = [job["name"] for job in owner.json("jobs", "list") if "endTime" not in job]
            if live:
                owner("jobs", "cancel", *live)
            owner("stop")
