"""Callers of the data service. Each call goes to any of the servers."""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any

import httpx

from benchmarks.soak.databases import ACCOUNTS, REGIONS, holder_of
from benchmarks.soak.pacing import Paced
from benchmarks.soak.verdicts import Incident, is_wrong_answer


class Caller(Paced):
    def __init__(self, name: str, addresses: Sequence[str], seed: int, rate: float) -> None:
        super().__init__(f"{seed} {name}", rate)
        self.name, self._addresses = name, addresses
        self._http = httpx.Client(headers={"Authorization": "AppCode soak"}, timeout=60, trust_env=False)
        self.statuses: Counter[int | None] = Counter()
        """None is no reply."""
        self.wrong: list[str] = []
        self.failures: list[Incident] = []

    def call(self, method: str, path: str, expected: dict[str, object], **request: Any) -> bool:
        """Says whether it was answered."""
        url = f"{self.chance.choice(self._addresses)}/service/soak/{path}"
        try:
            reply = self._http.request(method, url, **request)
            status, text = reply.status_code, reply.text
        except httpx.TransportError as error:
            status, text = None, repr(error)
        self.statuses[status] += 1
        if is_wrong_answer(method, status, text, expected):
            self.wrong.append(f"{time.strftime('%X')} {method} {path} got {status}: {text[:300]}")
        elif status != 200:
            self.failures.append(Incident(time.time(), f"{method} {path} got {status}: {text[:300]}"))
        return status == 200

    def close(self) -> None:
        self._http.close()


class Reader(Caller):
    """The sums are 0 only if no transaction is half replicated, and `totals` is never seen half replaced."""

    def turn(self) -> None:
        account = self.chance.randrange(ACCOUNTS)
        row = {"id": account, "holder": holder_of(account), "shop": 0, "bank": 0, "regions": REGIONS}
        self.call("GET", f"accounts/{account}", {"output": [row]})


class Sender(Caller):
    """It repeats a call under its key until that is answered, and now and then one that was."""

    def __init__(self, name: str, addresses: Sequence[str], seed: int, rate: float) -> None:
        super().__init__(name, addresses, seed, rate)
        self._ids = count()
        self._unanswered: list[tuple[int, str]] = []
        self._answered: list[list[tuple[int, str]]] = []

    @property
    def acknowledged(self) -> list[tuple[int, str]]:
        return [row for rows in self._answered for row in rows]

    def turn(self) -> None:
        if self._answered and self.chance.random() < 0.1:
            self._send(self.chance.choice(self._answered))
            return
        if not self._unanswered:
            self._unanswered = [(next(self._ids), self.note()) for _ in range(self.chance.randint(1, 4))]
        self.finish()

    def finish(self) -> bool:
        """Says whether every call has been answered."""
        if self._unanswered and self._send(self._unanswered):
            self._answered.append(self._unanswered)
            self._unanswered = []
        return not self._unanswered

    def _send(self, rows: list[tuple[int, str]]) -> bool:
        body, key = [{"id": id_, "note": note} for id_, note in rows], {"Idempotency-Key": str(rows[0][0])}
        return self.call("POST", self.name, {"rowCount": len(rows)}, json=body, headers=key)
