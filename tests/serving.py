"""Calls to the API as some user, in this process or to a real `headwater serve`."""

import re
import signal
from dataclasses import dataclass
from subprocess import Popen

import httpx

from headwater.control.access import tokens, users
from headwater.control.access.actors import local_actor
from headwater.control.workspace import open_workspace
from tests.databases import eventually

ADMIN_PASSWORD = "the first password"
OWN_PAGE = {"X-Requested-With": "test"}


class Caller:
    """Paths are below /api/v1. A call gives the reply's JSON, and fails on any other status than is expected."""

    def __init__(self, http, token=None):
        self.http, self.token = http, token

    def send(self, method, path, /, **arguments):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        place = "params" if method in ("GET", "DELETE") else "json"
        return self.http.request(method, f"api/v1{path}", headers=headers, **{place: arguments})

    def __call__(self, route, /, **arguments):
        reply = self.send(*route.split(" ", 1), **arguments)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def refused(self, route, /, **arguments):
        """The error's code and message."""
        reply = self.send(*route.split(" ", 1), **arguments)
        assert 400 <= reply.status_code < 500, reply.text
        return "{code}: {message}".format(**reply.json()["error"])

    def apply(self, yaml, **options):
        return self("POST /apply", definitions=[{"yaml": yaml}], **{"deploy": True, **options})["items"]

    def names(self, route, /, **arguments):
        return [item["name"] for item in self(route, **arguments)["items"]]

    def user(self, name, *roles, **grants):
        """A new user. A grant is given as `edit="/Folder"` or `run="connection"`, or as a list of those."""
        self("POST /users", name=name, roles=roles)
        for action, places in grants.items():
            for place in [places] if isinstance(places, str) else places:
                self.grant(name, place, action)
        return Caller(self.http, self("POST /tokens", name="test", user=name)["secret"])

    def grant(self, user, place, *actions):
        self(
            "PUT /grants",
            user=user,
            actions=actions,
            **{"folder" if place[0] == "/" else "connection": place},
        )

    def ended(self, run):
        def record():
            found = self(f"GET /runs/{run['run_id']}")
            return found["finished_at"] and found

        return eventually(record)


def admin_token():
    with open_workspace() as workspace:
        users.ensure_administrator(workspace)
        return tokens.create_token(workspace, local_actor(), "for tests").secret


@dataclass
class Served:
    process: Popen
    url: str
    admin: Caller

    @classmethod
    def start(cls, command, *arguments, **environment):
        process = command.start(
            "serve", "--port", 0, *arguments, **{"HEADWATER_ADMIN_PASSWORD": ADMIN_PASSWORD, **environment}
        )
        found = re.fullmatch(r"Headwater is at (\S+)\n", process.stdout.readline())
        assert found, process.communicate()
        return cls(
            process,
            found[1],
            Caller(httpx.Client(base_url=found[1], timeout=100, verify=False), admin_token()),
        )

    def stop(self):
        """Gives all else that it printed."""
        self.process.send_signal(signal.SIGTERM)
        output = "".join(self.process.communicate())
        assert self.process.returncode == 0, output
        return output
