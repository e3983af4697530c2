"""Alerts on calls that fail or are slow. The store counts them, so one is raised for all processes."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from headwater.control.alerts import outbox
from headwater.control.alerts.outbox import Notice
from headwater.control.apis.policies import Watch
from headwater.control.runs.duties import apart
from headwater.spec.clock import duration_of
from headwater.store.apis import counters
from headwater.store.apis.calls import StoredCall
from headwater.store.database import clock


def raise_alerts(store: Connection, ended: Iterable[tuple[StoredCall, Sequence[Watch]]]) -> None:
    trouble: dict[str, tuple[Watch, str, list[StoredCall]]] = {}
    for call, watches in ended:
        for watch in watches:
            is_slow = watch.alert.slower_than_ms and call.micros > watch.alert.slower_than_ms * 1000
            is_error = watch.alert.errors and call.status >= 500
            for occasion, is_so in (("api_errors", is_error), ("api_slow", is_slow)):
                if is_so:
                    trouble.setdefault(f"{watch.key} {occasion}", (watch, occasion, []))[2].append(call)
    # In one order, so that two processes cannot wait for each other.
    for key, (watch, occasion, calls) in sorted(trouble.items(), key=lambda pair: pair[0]):
        alert, now = watch.alert, clock(store)
        count = counters.count(store, key, len(calls), duration_of(alert.within), now)[0] + len(calls)
        if count < ((alert.errors or 0) if occasion == "api_errors" else alert.slow_calls):
            continue
        if counters.count(store, f"{key} raised", 1, duration_of(alert.repeat_after), now)[0] == 0:
            with apart(store, f"the alert of {watch.policy} could not be raised"):
                outbox.post(store, _notice(watch, occasion, count, calls[-1]), [alert], now)


def _notice(watch: Watch, occasion: str, count: int, last: StoredCall) -> Notice:
    what = "failed" if occasion == "api_errors" else f"took over {watch.alert.slower_than_ms:,} ms"
    title = f"{count:,} call{'s' * (count != 1)} of {watch.subject} {what} within {watch.alert.within}"
    text = (
        f"The last ended in status {last.status}, after {last.micros // 1000:,} ms.\nPolicy: {watch.policy}"
    )
    facts = {"policy": watch.policy, "calls": count, "status": last.status}
    return Notice(occasion, title, text, watch.policy_id, None, facts)
