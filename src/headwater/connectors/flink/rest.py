"""A cluster's REST API."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import httpx

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink import faults
from headwater.connectors.flink.securing import tls_context
from headwater.connectors.flink.setup import VERSION
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.spec.systems.flink import FlinkConnection

ENDED = ("FINISHED", "FAILED", "CANCELED")
_SECONDS = 30


class Missing(HeadwaterError):
    """The cluster knows no such job."""


class Cluster:
    def __init__(self, spec: FlinkConnection) -> None:
        self.spec = spec
        self.secrets: Sequence[str] = ()
        self.label = f"Flink at {spec.place}"
        self._client = httpx.Client(
            base_url=f"{'https' if spec.has_tls else 'http'}://{spec.place}/v1",
            timeout=_SECONDS,
            trust_env=False,
            verify=tls_context(spec),
        )

    def close(self) -> None:
        self._client.close()

    def call(self, method: str, path: str, body: object = None, **query: str) -> Any:
        try:
            reply = self._client.request(method, path, json=body, params=query or None)
            answer = reply.json()
        except httpx.HTTPError as error:
            raise ConnectionFailed(
                f"cannot reach {self.label}: {str(error) or 'no answer'}{self._advice(error)}"
            ) from None
        except ValueError:
            raise self._stranger() from None
        if reply.is_success:
            return answer
        # A gateway's own 404 must not pass for the word that a job is gone.
        if not (isinstance(answer, dict) and isinstance(answer.get("errors"), list)):
            raise self._stranger()
        trace = "\n".join(map(str, answer["errors"]))
        message = f"{self.label}: {self.cause_in(trace.split('<Exception on server side:')[-1])}"
        if reply.status_code == httpx.codes.NOT_FOUND or "FlinkJobNotFoundException" in trace:
            raise Missing(message)
        raise (ConnectionFailed if reply.status_code == httpx.codes.SERVICE_UNAVAILABLE else HeadwaterError)(
            message
        )

    def _stranger(self) -> ConnectionFailed:
        return ConnectionFailed(f"{self.spec.place} does not answer as Flink's REST API does")

    def _advice(self, error: httpx.HTTPError) -> str:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return "; check tls_ca, and that its certificate has the name in host"
        if (
            isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError)
            and not self.spec.tls_cert
        ):
            return "; it may want tls_cert" if self.spec.has_tls else "; if it wants TLS, set tls to verify"
        return ""

    def get(self, path: str, **query: str) -> Any:
        return self.call("GET", path, **query)

    def cause_in(self, trace: str) -> str:
        return faults.cause_in(
            faults.without(self.secrets, trace.removesuffix("End of exception on server side>"))
        )

    def overview(self) -> dict[str, Any]:
        """Raises unless it can run the jobs of our planner."""
        found = self.get("/overview")
        if not isinstance(found, dict) or "flink-version" not in found:
            raise self._stranger()
        if found["flink-version"].split(".")[:2] != VERSION.split(".")[:2]:
            raise BuildError(
                f"{self.label} is of version {found['flink-version']}, and Headwater plans for {VERSION}"
            )
        return found

    def jobs(self) -> list[dict[str, Any]]:
        return list(self.get("/jobs/overview")["jobs"])

    def state(self, job: str) -> str | None:
        try:
            return str(self.get(f"/jobs/{job}/status")["status"])
        except Missing:
            return None

    def parameters(self, job: str) -> dict[str, str]:
        """Those that travel in its graph."""
        return dict((self.get(f"/jobs/{job}/config").get("execution-config") or {}).get("user-config") or {})

    def exceptions(self, job: str) -> list[tuple[float, str]]:
        """Oldest first, each with its time."""
        entries = self.get(f"/jobs/{job}/exceptions", maxExceptions="20")["exceptionHistory"]["entries"]
        return [
            (entry["timestamp"] / 1000, self.cause_in(entry["stacktrace"])) for entry in reversed(entries)
        ]

    def failure(self, job: str) -> str:
        found = self.exceptions(job)
        if found:
            return found[-1][1]
        result = self.get(f"/jobs/{job}/execution-result").get("job-execution-result") or {}
        return self.cause_in((result.get("failure-cause") or {}).get("stack-trace", ""))

    def checkpoints(self, job: str) -> dict[str, Any]:
        """Empty for a job that takes none."""
        try:
            return dict(self.get(f"/jobs/{job}/checkpoints"))
        except Missing:
            return {}

    def stop(self, job: str, folder: str, cancellation: Cancellation) -> str:
        """With a savepoint, whose path it gives."""
        trigger = self.call("POST", f"/jobs/{job}/stop", {"targetDirectory": folder, "drain": False})
        while True:
            found = self.get(f"/jobs/{job}/savepoints/{trigger['request-id']}")
            if found["status"]["id"] == "COMPLETED":
                if failure := found["operation"].get("failure-cause"):
                    raise HeadwaterError(self.cause_in(failure["stack-trace"]))
                return str(found["operation"]["location"])
            cancellation.sleep(0.1)

    def cancel(self, job: str) -> None:
        try:
            self.call("PATCH", f"/jobs/{job}", mode="cancel")
        except ConnectionFailed:
            raise
        except HeadwaterError:
            if self.state(job) not in (None, *ENDED):
                raise


@contextmanager
def open_cluster(spec: FlinkConnection) -> Iterator[Cluster]:
    with closing(Cluster(spec)) as cluster:
        yield cluster
