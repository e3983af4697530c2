"""The management API: which use case each route is. The server and the client are both made from this.

A use case takes the workspace, the actor and then its arguments. Those that the path does not name go
in the query of a GET or DELETE, and else in a JSON body. So their names are a part of the API.
An argument that is a file is the whole body, and the others are then in the query.
A reply in JSON is an object, so that it can gain fields: a list is its `items`, as in a page.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO, Literal, get_args, get_origin

from headwater.control import connections, diffing, overview, previews, syncs
from headwater.control.access import grants, roles, signing_in, tokens, users
from headwater.control.access.sso import linking
from headwater.control.alerts import by_hand
from headwater.control.alerts import history as deliveries
from headwater.control.apis import history as api_calls
from headwater.control.apis import queues, rotating
from headwater.control.apis import showing as services
from headwater.control.apis import trying as api_trials
from headwater.control.backups.holding import resume_installation
from headwater.control.bundles import exporting, importing
from headwater.control.cleaning.previewing import preview_cleaning_rule
from headwater.control.cleaning.uses import list_cleaning_uses
from headwater.control.databases import console, tables
from headwater.control.dirty import correcting, downloading, inspecting, replaying
from headwater.control.doctor.examining import examine
from headwater.control.exchange import pushing
from headwater.control.exchange.outgoing import backlogs
from headwater.control.files import browsing as files
from headwater.control.files.previewing import preview_file
from headwater.control.graph import browsing as graph
from headwater.control.graph import details, foreseeing, impact, pictures, sketches, tagging, tending
from headwater.control.lifecycle import (
    applying,
    browsing,
    drafts,
    listing,
    organising,
    recycling,
    releases,
    submitting,
    usage,
    validity,
)
from headwater.control.paging import Listed
from headwater.control.quality import listing as checks
from headwater.control.quality import profiling, reports, results, sharing, tracing
from headwater.control.replication import captures, checking, comparing, dirty, ordering, releasing, showing
from headwater.control.runs import history, queueing, retention, retrying, trends, waiting
from headwater.control.scheduling import backfills, calendars, previewing, status
from headwater.control.streams import showing as streams
from headwater.control.streams import steering, trying

BASE = "/api/v1"
OTHER_TOOLS = "Other tools"
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]


@dataclass(frozen=True)
class Operation:
    tag: str
    method: Method
    path: str
    use_case: Callable[..., Any]

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.use_case)

    @cached_property
    def arguments(self) -> list[inspect.Parameter]:
        own = list(self.signature.parameters.values())[2:]
        return [p for p in own if p.name not in ("cancellation", self.upload)]

    @cached_property
    def upload(self) -> str | None:
        """The argument that is a file."""
        return next((p.name for p in self.signature.parameters.values() if p.annotation is BinaryIO), None)

    @cached_property
    def item(self) -> Any:
        """The type of the items, if it gives a list."""
        result = self.signature.return_annotation
        return get_args(result)[0] if get_origin(result) is list else None

    @cached_property
    def reply(self) -> Any:
        """The type of its reply."""
        return Listed[self.item] if self.item else self.signature.return_annotation  # type: ignore[name-defined]

    @property
    def waits_on_others(self) -> bool:
        """It reaches an outside system, which may take any time, and so it can be cancelled."""
        return "cancellation" in self.signature.parameters

    def place_of(self, name: str) -> Literal["path", "query", "body"]:
        if f"{{{name}}}" in self.path:
            return "path"
        return "query" if self.method in ("GET", "DELETE") or self.upload else "body"


_ROUTES: dict[str, list[tuple[Method, str, Any]]] = {
    "Overview": [
        ("GET", "/overview", overview.overview),
        ("GET", "/system", overview.describe_system),
        ("POST", "/system/examine", examine),
        ("POST", "/system/resume", resume_installation),
        ("GET", "/audit", browsing.audit_log),
    ],
    "Definitions": [
        ("GET", "/schemas", overview.list_schemas),
        ("POST", "/definitions/check", submitting.check_definition),
        ("POST", "/apply", applying.apply),
        ("POST", "/previews", previews.preview_node),
        ("POST", "/syncs/preview", syncs.preview_sync),
    ],
    "Resources": [
        ("GET", "/resources", listing.list_resources),
        ("POST", "/resources", drafts.create_resource),
        ("GET", "/resources/{ref}", browsing.show_resource),
        ("PUT", "/resources/{ref}/draft", drafts.save_draft),
        ("POST", "/resources/{ref}/copy", drafts.duplicate),
        ("POST", "/resources/{ref}/move", drafts.move),
        ("POST", "/resources/{ref}/rename", drafts.rename),
        ("POST", "/resources/{ref}/revert", drafts.revert),
        ("GET", "/validity", validity.validate_all),
        ("POST", "/resources/{ref}/validate", releases.validate),
        ("POST", "/resources/{ref}/publish", releases.publish),
        ("POST", "/resources/{ref}/deploy", releases.deploy),
        ("POST", "/resources/{ref}/rollback", releases.roll_back),
        ("POST", "/resources/{ref}/offline", releases.take_offline),
        ("PATCH", "/resources/{ref}/control", releases.set_control),
        ("GET", "/resources/{ref}/versions", browsing.list_versions),
        ("GET", "/resources/{ref}/diff", browsing.diff),
        ("GET", "/resources/{ref}/used-by", usage.list_dependants),
    ],
    "Folders": [
        ("GET", "/folders", organising.list_folders),
        ("GET", "/folder", organising.show_folder),
        ("PUT", "/folder", organising.set_folder),
        ("DELETE", "/folder", organising.delete_folder),
        ("POST", "/folder/move", organising.move_folder),
    ],
    "Recycle bin": [
        ("GET", "/bin", recycling.list_bin),
        ("POST", "/bin", recycling.delete_resources),
        ("POST", "/bin/purge", recycling.purge),
        ("POST", "/bin/{ref}/restore", recycling.restore),
    ],
    "Export and import": [
        ("POST", "/export/preview", exporting.preview_export),
        ("POST", "/export", exporting.export_bundle),
        ("POST", "/import/plan", importing.plan_import),
        ("POST", "/import", importing.import_bundle),
    ],
    "Connections": [
        ("GET", "/connections", connections.list_connections),
        ("GET", "/connections/{name}", connections.show_connection),
        ("POST", "/connections/{name}/test", connections.check_connection),
        ("POST", "/definitions/test", connections.check_unsaved_connection),
    ],
    "Databases": [
        ("GET", "/connections/{name}/schemas", tables.list_database_schemas),
        ("GET", "/connections/{name}/tables", tables.list_tables),
        ("POST", "/connections/{name}/tables", tables.create_table),
        ("GET", "/connections/{name}/table", tables.describe_table),
        ("PUT", "/connections/{name}/table", tables.alter_table),
        ("DELETE", "/connections/{name}/table", tables.drop_table),
        ("GET", "/connections/{name}/rows", tables.table_rows),
        ("GET", "/connections/{name}/completions", tables.list_completions),
        ("POST", "/connections/{name}/sql", console.execute_sql),
        ("POST", "/connections/{name}/download", console.download_rows),
        ("POST", "/diffs", diffing.diff_table),
        ("DELETE", "/queries/{query_id}", console.cancel_query),
        ("GET", "/scripts/{name}/log", console.script_log),
    ],
    "Files": [
        ("GET", "/connections/{name}/files", files.list_files),
        ("GET", "/connections/{name}/file", files.download_file),
        ("PUT", "/connections/{name}/file", files.upload_file),
        ("DELETE", "/connections/{name}/file", files.delete_file),
        ("POST", "/connections/{name}/file/preview", preview_file),
    ],
    "Runs": [
        ("GET", "/runs", history.list_runs),
        ("POST", "/runs", queueing.start_run),
        ("POST", "/copies", queueing.start_copy),
        ("GET", "/runs/{run_id}", history.show_run),
        ("GET", "/runs/{run_id}/graph", history.run_graph),
        ("GET", "/runs/{run_id}/log", history.run_log),
        ("GET", "/runs/{run_id}/events", history.run_events),
        ("POST", "/runs/{run_id}/stop", queueing.stop_run),
        ("POST", "/runs/{run_id}/retry", retrying.retry_run),
        ("POST", "/runs/batch", retrying.act_on_runs),
        ("POST", "/runs/prune", retention.prune_runs),
    ],
    "Dirty rows": [
        ("GET", "/runs/{run_id}/dirty", inspecting.run_dirty_rows),
        ("GET", "/runs/{run_id}/dirty/download", downloading.download_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/correct", correcting.correct_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/revert", correcting.revert_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/dismiss", correcting.dismiss_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/reopen", correcting.reopen_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/replay", replaying.replay_dirty_rows),
        ("POST", "/runs/{run_id}/dirty/resolve", correcting.resolve_dirty_rows),
    ],
    "Quality": [
        ("GET", "/checks", checks.list_checks),
        ("POST", "/checks", profiling.create_check),
        ("GET", "/checks/{name}/runs", checks.list_check_runs),
        ("GET", "/checks/{name}/history", checks.rule_history),
        ("GET", "/runs/{run_id}/results", results.show_results),
        ("GET", "/runs/{run_id}/results/sample", results.show_sample),
        ("GET", "/runs/{run_id}/results/trace", tracing.trace_rule),
        ("GET", "/runs/{run_id}/results/report", reports.download_report),
        ("POST", "/connections/{name}/profile", profiling.profile_table),
        ("GET", "/shared-rules", sharing.list_shared_rules),
    ],
    "Data service": [
        ("GET", "/apis", services.list_apis),
        ("POST", "/apis/try", api_trials.try_api),
        ("POST", "/apis/warnings", api_trials.warn_of_api),
        ("GET", "/apis/{name}", services.show_api),
        ("GET", "/apps", services.list_apps),
        ("GET", "/apps/{name}", services.show_app),
        ("GET", "/apps/{name}/openapi", services.describe_app),
        ("POST", "/apps/{name}/credential", rotating.rotate_credential),
        ("DELETE", "/apps/{name}/old-credential", rotating.end_overlap),
        ("GET", "/connections/{name}/queues", queues.list_queues),
        ("GET", "/api-policies", services.list_api_policies),
        ("GET", "/api-calls", api_calls.list_calls),
        ("GET", "/api-calls/trends", api_calls.call_trends),
    ],
    "Replications": [
        ("GET", "/replications", showing.list_replications),
        ("POST", "/replications/check", checking.check_unsaved_replication),
        ("GET", "/replications/{name}", showing.show_replication),
        ("DELETE", "/replications/{name}", releasing.delete_replication),
        ("POST", "/replications/{name}/check", checking.check_replication),
        ("POST", "/replications/{name}/pause", ordering.pause_tables),
        ("POST", "/replications/{name}/resume", ordering.resume_tables),
        ("POST", "/replications/{name}/afresh", ordering.copy_afresh),
        ("POST", "/replications/{name}/compare", comparing.compare_replicated),
        ("GET", "/replications/{name}/log", showing.replication_log),
        ("GET", "/replications/{name}/catch-ups", showing.list_catch_ups),
        ("GET", "/replications/{name}/lineage", showing.replicated_lineage),
        ("GET", "/replications/{name}/dirty", dirty.list_dirty_changes),
        ("POST", "/replications/{name}/dirty/replay", dirty.replay_dirty_changes),
        ("POST", "/replications/{name}/dirty/dismiss", dirty.dismiss_dirty_changes),
        ("GET", "/captures", captures.list_captures),
        ("DELETE", "/captures/{name}", captures.drop_capture),
        ("POST", "/captures/{name}/measure", captures.measure_capture),
        ("POST", "/captures/{name}/pause", captures.pause_capture),
        ("POST", "/captures/{name}/resume", captures.resume_capture),
        ("POST", "/captures/{name}/unpin", captures.unpin_capture),
    ],
    "Streams": [
        ("GET", "/streams", streams.list_streams),
        ("POST", "/streams/validate", trying.validate_stream),
        ("POST", "/streams/preview", trying.preview_stream),
        ("POST", "/streams/compile", trying.compile_stream),
        ("GET", "/streams/{name}", streams.show_stream),
        ("DELETE", "/streams/{name}", steering.forget_stream),
        ("POST", "/streams/{name}/start", steering.start_stream),
        ("POST", "/streams/{name}/stop", steering.stop_stream),
        ("GET", "/streams/{name}/starts", streams.list_stream_starts),
        ("GET", "/streams/{name}/log", streams.stream_log),
        ("GET", "/streams/{name}/lineage", streams.stream_lineage),
        ("GET", "/streams/{name}/events", streams.stream_events),
        ("GET", "/streams/{name}/dirty", streams.stream_dirty_rows),
    ],
    "Lineage": [
        ("GET", "/lineage/summary", graph.summarise_lineage),
        ("GET", "/lineage/search", graph.search_lineage),
        ("GET", "/lineage/graph", pictures.show_lineage),
        ("GET", "/lineage/download", details.download_lineage),
        ("GET", "/lineage/table", graph.show_lineage_table),
        ("GET", "/lineage/parts/{part_id}", details.show_lineage_part),
        ("GET", "/lineage/impact", impact.show_impact),
        ("GET", "/lineage/problems", graph.list_lineage_problems),
        ("GET", "/lineage/dialects", sketches.list_dialects),
        ("POST", "/lineage/scratch", sketches.sketch_sql),
        ("GET", "/lineage/tags", tagging.list_tags),
        ("GET", "/lineage/tag", tagging.follow_tag),
        ("PUT", "/lineage/tag", tagging.add_tag),
        ("DELETE", "/lineage/tag", tagging.remove_tag),
        ("GET", "/lineage/tasks", tending.list_lineage_tasks),
        ("DELETE", "/lineage/task", tending.forget_lineage_task),
        ("POST", "/lineage/views", tending.refresh_views),
        ("POST", "/lineage/rebuild", tending.rebuild_lineage),
        ("GET", "/resources/{ref}/lineage", sketches.sketch_resource),
        ("GET", "/resources/{ref}/lineage/diff", sketches.diff_lineage),
        ("GET", "/resources/{ref}/impact", foreseeing.foresee_deploy),
        ("GET", "/connections/{name}/table/lineage", graph.find_lineage_table),
        ("POST", "/connections/{name}/table/impact", foreseeing.foresee_table_change),
    ],
    "Operations": [
        ("GET", "/trends", trends.show_trends),
        ("GET", "/queue", waiting.show_queue),
        ("GET", "/workers", waiting.list_workers),
        ("GET", "/schedules", status.list_schedules),
        ("GET", "/schedules/{ref}", status.show_schedule),
        ("GET", "/backfills", backfills.list_backfills),
        ("POST", "/backfills", backfills.start_backfill),
        ("POST", "/backfills/preview", backfills.preview_backfill),
        ("GET", "/backfills/{backfill_id}", backfills.show_backfill),
        ("POST", "/backfills/{backfill_id}/stop", backfills.stop_backfill),
        ("POST", "/backfills/{backfill_id}/resume", backfills.resume_backfill),
    ],
    "Schedules": [
        ("POST", "/schedules/preview", previewing.preview_schedule),
        ("POST", "/calendars/dates", calendars.read_dates),
        ("PUT", "/calendars/{name}/dates", calendars.set_dates),
    ],
    "Cleaning rules": [
        ("POST", "/cleaning-rules/preview", preview_cleaning_rule),
        ("GET", "/cleaning-rules/{ref}/uses", list_cleaning_uses),
    ],
    "Alerts": [
        ("GET", "/deliveries", deliveries.list_deliveries),
        ("GET", "/deliveries/{delivery_id}", deliveries.show_delivery),
        ("POST", "/deliveries/{delivery_id}/resend", by_hand.resend_delivery),
        ("POST", "/channels/{name}/test", by_hand.check_channel),
    ],
    "Access": [
        ("PATCH", "/profile", signing_in.change_profile),
        ("PUT", "/password", signing_in.change_password),
        ("GET", "/tokens", tokens.list_tokens),
        ("POST", "/tokens", tokens.create_token),
        ("DELETE", "/tokens", tokens.revoke_token),
        ("GET", "/users", users.list_users),
        ("POST", "/users", users.create_user),
        ("PATCH", "/users/{name}", users.change_user),
        ("DELETE", "/users/{name}", users.delete_user),
        ("POST", "/users/{name}/password", users.reset_password),
        ("PUT", "/users/{name}/link", linking.link_user),
        ("DELETE", "/users/{name}/link", linking.unlink_user),
        ("GET", "/roles", roles.list_roles),
        ("PUT", "/roles/{name}", roles.set_role),
        ("DELETE", "/roles/{name}", roles.delete_role),
        ("GET", "/grants", grants.list_grants),
        ("PUT", "/grants", grants.set_grant),
        ("GET", "/grantees", grants.list_grantees),
    ],
    OTHER_TOOLS: [
        ("POST", "/lineage/sql", pushing.push_sql),
        ("GET", "/lineage/transports", backlogs.list_transports),
        ("POST", "/lineage/transports/send", backlogs.send_events),
    ],
}
OPERATIONS = {route[2]: Operation(tag, *route) for tag, routes in _ROUTES.items() for route in routes}
