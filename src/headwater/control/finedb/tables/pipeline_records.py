"""How replications stand, and what they have set aside."""

from collections.abc import Iterator

from sqlalchemy import select

from headwater.control.finedb.declaring import Row, id_of, table
from headwater.control.finedb.hiding import without_values
from headwater.control.finedb.snapshot import Snapshot
from headwater.control.replication.finding import Found
from headwater.control.replication.showing import moment, state_of
from headwater.spec.passwords.spans import MASK
from headwater.store import dirty_changes, replicated_tables, replications, tables
from headwater.store.formats import readable
from headwater.store.replicated_tables import NOTHING
from headwater.store.resources import LIVE

_CODES = {"insert": 1, "delete": 2, "update": 4}


@table(
    "fdl_pipe_table_record",
    "The counts and the state of each replicated table",
    "id delete_record_count:long delete_traffic:long error_record_count:long insert_record_count:long "
    "insert_traffic:long last_log_time:long last_read_time:long last_start_time:long last_write_time:long "
    "read_record_count:long read_total_traffic:long table_full_name task_id to_sync_record_count:long "
    "to_sync_traffic:long type update_record_count:long update_traffic:long work_duration:long "
    "last_massage_read_time:long last_massage_write_time:long status",
    lacks="work_duration",
)
def _counts(snapshot: Snapshot) -> Iterator[Row]:
    live = {stored.id for stored in snapshot.live("replication")}
    for service in (own for own in replications.every(snapshot.store) if own.id in live):
        dirty = dirty_changes.counts(snapshot.store, service.id, dirty_changes.OPEN)
        for state in (own for own in replicated_tables.of(snapshot.store, service.id) if own.is_taken):
            own = state.progress
            amounts = {"insert": own.loaded + own.inserted, "update": own.updated, "delete": own.deleted}
            amounts["to_sync"] = own.waiting
            read = sum(amounts.values(), NOTHING)
            yield {
                **{f"{name}_record_count": amount.rows for name, amount in amounts.items()},
                **{f"{name}_traffic": amount.bytes for name, amount in amounts.items()},
                "id": id_of(service.id, state.name),
                "task_id": service.id,
                "read_record_count": read.rows,
                "read_total_traffic": read.bytes,
                "error_record_count": dirty.get(state.name, 0),
                "last_log_time": service.seen_at,
                "last_start_time": service.started_at,
                "last_read_time": moment(own.read_at),
                "last_massage_read_time": moment(own.read_changed_at),
                "last_write_time": moment(own.written_at),
                "last_massage_write_time": moment(own.changed_at),
                "table_full_name": state.name,
                "type": "TABLE",
                "status": own.phase.upper(),
            }


@table(
    "fdl_pipeline_task_record",
    "The state of each replication",
    "id status firstStartTime:long createTime:long udpateTime:long workNodeId lastStartTime:long "
    "startMessage:text notice:bool",
    lacks="notice",
)
def _states(snapshot: Snapshot) -> Iterator[Row]:
    services = {own.id: own for own in replications.every(snapshot.store)}
    for stored in snapshot.live("replication"):
        own = services.get(stored.id)
        yield {
            "id": stored.id,
            "status": state_of(Found(stored.id, stored.name, stored, own), snapshot.now).upper(),
            "firstStartTime": own and own.first_started_at,
            "createTime": stored.created_at,
            "udpateTime": (own and own.seen_at) or stored.updated_at,
            "workNodeId": own and own.host,
            "lastStartTime": own and own.started_at,
            "startMessage": without_values(own.error) if own else None,
        }


@table(
    "fine_dp_pipeline_dirty",
    "The open dirty rows of replications, without their values",
    "id error_params error_type fdl_offset:long primary_key task_id task_table_id timestamp:long fdl_topic "
    "fdl_code:long error_message:text fdl_extra",
    lacks="error_params error_type fdl_topic",
)
def _dirty(snapshot: Snapshot) -> Iterator[Row]:
    dirty = tables.dirty_changes
    query = select(dirty).join(tables.resources, tables.resources.c.id == dirty.c.replication_id)
    for row in snapshot.rows(
        query.where(LIVE, dirty.c.state.in_(dirty_changes.OPEN)).order_by(dirty.c.number)
    ):
        change = readable(row.change)
        key, operation = dict.fromkeys(change["key"], MASK), change["operation"]
        yield {
            "id": row.id,
            "fdl_offset": row.number,
            "primary_key": {
                "before": None if operation == "insert" else key,
                "after": None if operation == "delete" else key,
            },
            "task_id": row.replication_id,
            "task_table_id": id_of(row.replication_id, row.table_name),
            "timestamp": row.time,
            "fdl_code": _CODES[operation],
            "error_message": without_values(
                change["cause"], [*change["key"].values(), *change["values"].values()]
            ),
            "fdl_extra": {
                "table": row.table_name,
                "column": change["column"],
                "position": change["position"],
            },
        }
