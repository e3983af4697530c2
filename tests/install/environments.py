"""New environments outside the checkout, which get their packages from the registry as users' do."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.serving import OWN_PAGE, Caller

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Environment:
    folder: Path

    @classmethod
    def new(cls, folder, python=sys.executable):
        subprocess.run(
            [
                sys.executable,
                "-m",
                "uv",
                "venv",
                "-q",
                "--seed",
                "--no-python-downloads",
                "-p",
                python,
                folder,
            ],
            check=True,
        )
        return cls(folder)

    @property
    def variables(self):
        """With no program on PATH but its own: no Node, and no compiler."""
        own = {
            name: value
            for name, value in os.environ.items()
            if name not in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
        }
        return own | {"PATH": str(self.folder / "bin")}

    def run(self, *words, status=0, **variables):
        """Gives all that it printed."""
        done = subprocess.run(
            list(map(str, words)),
            env=self.variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def pip_install(self, *words, **variables):
        self.run("pip", "install", "--no-compile", "--only-binary", ":all:", *words, **variables)

    def uv_install(self, *words):
        # Flink's jars come as a source archive, which has nothing to compile.
        only_wheels = ["--only-binary", ":all:", "--no-binary", "apache-flink-libraries"]
        self.run(
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "-p",
            self.folder / "bin" / "python",
            *only_wheels,
            *words,
        )

    def check_the_demo(self):
        words = ["headwater", "demo", "--port", "0"]
        with subprocess.Popen(words, env=self.variables, stdout=subprocess.PIPE, text=True) as demo:
            try:
                address, password = (
                    told(demo, text) for text in (r"Headwater is at (\S+)", r"the password (\S+)")
                )
                check_the_pages(address)
                with signed_in(address, password) as admin:
                    assert "SUCCESS" in {run["status"] for run in admin("GET /runs")["items"]}
            finally:
                demo.send_signal(signal.SIGTERM)
        assert demo.returncode == 0


def told(process, pattern):
    found = next(filter(None, (re.search(pattern, line) for line in process.stdout)), None)
    assert found, f"it ended without {pattern}"
    return found[1]


def check_the_pages(address):
    with httpx.Client(base_url=address, timeout=100) as http:
        for page in ("", "caller.html"):
            assets = re.findall(r'"\./(assets/[^"]+)"', http.get(page).text)
            assert {http.get(asset).status_code for asset in assets} == {200}
        assert "==== react " in http.get("licences.txt").text


@contextmanager
def signed_in(address, password):
    with httpx.Client(base_url=address, headers=OWN_PAGE, timeout=100) as http:
        http.post("api/v1/session", json={"name": "admin", "password": password}).raise_for_status()
        yield Caller(http)
