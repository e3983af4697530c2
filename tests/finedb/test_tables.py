"""Each table, against the known workspace."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import event, select

from headwater import __version__
from headwater.control.access.actors import local_actor
from headwater.control.finedb import declaring
from headwater.control.finedb.tables import TABLES
from headwater.control.lifecycle.in_force import find_connection
from headwater.spec.systems.finedb import Wanted
from headwater.store import tables
from tests.finedb.known import ADA, add_run, query
from tests.finedb.known import THEN_MS as T

ME = local_actor().name
TWINS = {
    "fdl_df_input_node_dep": "fdl_df_input_node_def",
    "fine_plan_schedule": "fdl_plan_schedule",
    "fine_dp_plan_work": "fdl_plan_work",
    "fdl_task_group_relation": "fine_dp_task_group_relation",
    "fdl_lineage_node": "fine_dp_lineage_node",
    "fdl_lineage_edge": "fine_dp_lineage_edge",
}
EMPTY = [
    "fdl_center_event_offset",
    "fdl_offline_pipe_fine_app",
]
NAMED = "JOIN fdl_work_info i ON i.resource_id ="
# By table: what follows SELECT, where @ stands for the table; and the rows, in any order.
EXPECTED = {
    "fdl_dev_global_param": (
        "name, value, datatype, param_type, config ->> '$.reader.query', updateDetail ->> '$[0].user', creator, "
        "add_time = from_unixtime(createTime DIV 1000, '%Y-%m-%d %T') FROM @",
        [
            ("area", "north", "STRING", "STATIC", None, "ada", ME, True),
            ("db_password", "***", "STRING", "STATIC", None, None, ME, True),
            ("top", "2", None, "DYNAMIC", "SELECT max(id) FROM orders", None, ME, True),
            ("session_token", "***", None, "DYNAMIC", "SELECT 1", None, ME, True),
        ],
    ),
    "fdl_work_last_record": (
        f"t.id, i.name, taskStatus, triggerMethod, coalesce(p.plan_detail ->> '$.name', s.name, triggerBy), triggerTime, "
        f"startTime, finishTime, lastModifiedTime, dirtyDataNum, sourceExecuteId, lastRecord FROM @ {NAMED} taskId "
        "LEFT JOIN fdl_plan_schedule p ON p.plan_id = triggerBy LEFT JOIN fdl_schedule s ON s.id = triggerBy "
        "WHERE length(t.id) = 2",
        [
            (
                "r1",
                "nightly",
                "ERROR",
                "FIX_TIME",
                "often",
                T - 5000,
                T,
                T + 61_000,
                T + 61_000,
                4,
                None,
                False,
            ),
            (
                "r2",
                "nightly",
                "SUCCESS",
                "MANUAL_RETRY",
                "bo",
                *[T + 100_000] * 2,
                *[T + 3_800_000] * 2,
                0,
                "r1",
                False,
            ),
            (
                "r3",
                "nightly",
                "ERROR",
                "EVENT",
                "chain",
                *[T + 90_000_000] * 2,
                *[T + 90_001_000] * 2,
                0,
                None,
                False,
            ),
            (
                "r4",
                "nightly",
                "QUEUING",
                "MANUAL",
                "bo",
                T + 200_000_000,
                None,
                None,
                T + 200_000_000,
                0,
                None,
                True,
            ),
            (
                "r5",
                "load",
                "INTERRUPT",
                "EVENT",
                "r2",
                *[T + 300_000] * 2,
                *[T + 302_000] * 2,
                0,
                None,
                False,
            ),
        ],
    ),
    "fdl_work_delete": (
        "taskName, b.name FROM @ LEFT JOIN fdl_recyclebin b ON b.resource_id = t.id",
        [("gone", None), ("old", "old")],
    ),
    "fdl_plan_calendar": (
        "name, filename, dates, startTime, endTime FROM @",
        [("paydays", "paydays.xlsx", '["2031-01-31","2031-03-31"]', 1_927_584_000_000, 1_932_681_600_000)],
    ),
    "fdl_plan_schedule": (
        "plan_detail ->> '$.name', plan_detail ->> '$.type', schedule_type, schedule ->> '$.scheduleOpen', "
        "schedule ->> '$.startTime.value', schedule ->> '$.endTime.value', schedule ->> '$.frequency.type', "
        "schedule ->> '$.frequency.value.space', schedule ->> '$.frequency.value.unit', "
        "schedule ->> '$.frequency.value.executeMonth', c.name, schedule_id = schedule ->> '$.id' "
        "FROM @ LEFT JOIN fdl_plan_calendar c ON c.id = schedule ->> '$.calendar.calendarId'",
        [
            (
                "often",
                "WORK_SCHEDULE_PLAN",
                "TIME",
                "true",
                "2031-01-01 06:30:00",
                "2031-06-30 23:59:59",
                "2",
                "2",
                "2",
                None,
                "paydays",
                True,
            ),
            ("weekly", "SCHEDULE_PLAN", "TIME", "false", None, None, "3", None, None, "[1,12]", None, True),
        ],
    ),
    "fdl_plan_work": (
        f"coalesce(p.plan_detail ->> '$.name', s.name), i.name, work_type FROM @ {NAMED} work_id "
        "LEFT JOIN fdl_plan_schedule p ON p.plan_id = t.plan_id LEFT JOIN fdl_schedule s ON s.id = t.plan_id",
        [
            ("often", "load", "TIMING"),
            ("weekly", "nightly", "TIMING"),
            ("weekly", "mirror", "OFFLINE_PIPELINE"),
            ("chain", "load", "TIMING"),
            ("chain", "nightly", "TIMING"),
            ("chain", "sane", "DETECTION"),
        ],
    ),
    "fdl_exec_record_trigger": (
        f"i.name, task_status, last_modified_time = r.finishTime, g.name FROM @ {NAMED} task_id "
        "JOIN fdl_work_last_record r ON r.id = t.id LEFT JOIN fdl_task_group g ON g.id = task_group_list ->> '$[0]'",
        [("load", "SUCCESS", True, None), ("load", "INTERRUPT", True, "reports")],
    ),
    "fdl_schedule": ("name, description, status FROM @", [("chain", "After the load", "OPEN")]),
    "fdl_task_group": (
        "s.name, t.name, t.status, judgement ->> '$.type', judgement ->> '$.condition.target.value', "
        "judgement ->> '$.timing.frequency.value.cron', judgement ->> '$.once', judgement ->> '$.status' "
        "FROM @ JOIN fdl_schedule s ON s.id = plan_id",
        [
            ("chain", "loads", "OPEN", "REALTIME", None, None, "true", "SUCCESS"),
            (
                "chain",
                "reports",
                "OPEN",
                "TIMING",
                '{"num":1,"unit":"DAY"}',
                "0 0 7 1 1 ?",
                "true",
                "FINISHED",
            ),
        ],
    ),
    "fdl_task_map_group": (
        f"g.name, i.name FROM @ {NAMED} t.id JOIN fdl_task_group g ON g.id = group_id",
        [("loads", "load"), ("reports", "nightly"), ("reports", "sane")],
    ),
    "fine_dp_task_group_relation": (
        "a.name, b.name, t.plan_id = a.plan_id FROM @ JOIN fdl_task_group a ON a.id = from_id "
        "JOIN fdl_task_group b ON b.id = to_id",
        [("loads", "reports", True)],
    ),
    "fdl_wf_define": (
        "i.name, dp_version, work_version, graph_config, parameter, component_relation ->> '$[0].when', "
        f"json_length(component_brief), note ->> '$[0].text' FROM @ {NAMED} work_flow_id WHERE i.name IN ('load', 'clicks')",
        [
            (
                "load",
                __version__,
                "development",
                '{"positions":{"fetch":"10, 20"}}',
                '[{"name":"least","type":"number","value":"0"}]',
                "success",
                2,
                "For the mart",
            ),
            ("clicks", __version__, "development", '{"positions":{}}', "[]", None, 1, None),
        ],
    ),
    "fdl_wf_script_cmp_def": (
        "t.name, t.component_type, coalesce(c.name, i.name), t.disabled, connection_name, connection_type, script_type, "
        "left(script_content, 13), t.parameters, script_parameters ->> '$.timeoutSeconds', script_parameters ->> '$.pyCmd' "
        f"FROM @ LEFT {NAMED} t.pid LEFT JOIN fdl_wf_control_cmp_def c ON c.component_id = t.pid",
        [
            ("grant", "SQL", "each", False, "mart", "sqlite", "text", "CREATE USER u", "[]", None, None),
            (
                "push",
                "PYTHON",
                "nightly",
                True,
                "box",
                "ssh",
                "file",
                "/opt/push.py",
                '["--day","today","--password","***"]',
                "120",
                "python3",
            ),
            ("inline", "SHELL", "nightly", False, "box", "ssh", "text", "export TOKEN=", "[]", None, None),
        ],
    ),
    "fdl_wf_control_cmp_def": (
        f"i.name, t.name, component_type, execute_logic, config ->> '$.workflow' FROM @ {NAMED} work_flow_id",
        [
            ("nightly", "first", "CALL", "AND", "load"),
            ("nightly", "each", "LOOP", "OR", None),
            ("sketch", "a", "NOOP", "AND", None),
            ("broken", "a", "CALL", "AND", "old"),
        ],
    ),
    "fdl_wf_container_cmp_def": (
        f"i.name, t.name, component_type, note, json_length(node_brief), json_length(node_relation) FROM @ {NAMED} work_flow_id",
        [
            ("load", "fetch", "COPY", "All of them", 2, 1),
            ("load", "shape", "DATAFLOW", "", 4, 3),
            ("nightly", "ask", "ASSIGN", "", 1, 0),
            ("clicks", "job", "STREAM", "", 2, 1),
        ],
    ),
    **{
        table: (
            "c.name, t.name, t.work_version, connection_name, connection_type, object_type, object_name "
            "FROM @ JOIN fdl_wf_container_cmp_def c ON c.component_id = t.pid",
            [
                ("fetch", "source", version, "shop", "sqlite", "TABLE", "orders"),
                ("shape", "in", version, "mart", "sqlite", "SQL", ""),
                ("ask", "source", version, "crm", "http", "FILE", "count?api_key=***"),
            ],
        )
        for table, version in (("fdl_df_input_node_def", "development"), ("fdl_df_input_node_dep", "1"))
    },
    "fdl_df_output_node_def": (
        "c.name, t.name, connection_name, object_type, object_scope, object_name, resource_namespace, resource_name, t.disabled, "
        "c.node_relation LIKE concat('%\"to\":\"', node_id, '%') FROM @ JOIN fdl_wf_container_cmp_def c USING (component_id)",
        [
            ("fetch", "target", "mart", "TABLE", "", "orders", "", "orders", False, True),
            ("shape", "spare", "mart", "TABLE", "", "spare", "", "spare", True, True),
            ("shape", "out", "here", "FILE", "", "phones.csv", "", "phones.csv", False, True),
            ("job", "kept", "lake", "TABLE", "ods", "clicks", "lake", "ods.clicks", False, True),
        ],
    ),
    "fdl_df_transform_node_def": (
        "c.name, t.name, node_type, t.note, config ->> '$.rules[0].rule' FROM @ JOIN fdl_wf_container_cmp_def c USING (component_id)",
        [("shape", "scrub", "CLEAN", "Hides phones", "neat"), ("job", "job: sql", "FLINK_SQL", "", None)],
    ),
    "fdl_task_invoke_relation": (
        f"relation_type, i.name, c.name FROM @ {NAMED} parent_work_id JOIN fdl_work_info c ON c.resource_id = child_work_id",
        [("DEVELOP", "nightly", "load"), ("PUBLISH", "nightly", "load")],
    ),
    "fdl_pipe_src_info_define": (
        f"i.name, connection_type, connection_name, read_mode, sync_type, incremental_sync_point FROM @ {NAMED} t.id",
        [
            ("follow", "mysql", "erp", "BINLOG", "FULL_AND_INCREMENTAL", None),
            ("later", "postgresql", "lake", "PGOUTPUT", "INCREMENTAL", "0/16B3748"),
            ("since", "mysql", "erp", "BINLOG", "INCREMENTAL", "1710319670000"),
        ],
    ),
    "fdl_pipe_src_table_define": (
        f"i.name, fdl_database, fdl_schema, fdl_table, full_sync_finished, fdl_invalid, fdl_columns FROM @ {NAMED} task_id",
        [
            ("follow", "erp", None, "items", True, False, '[{"name":"n"}]'),
            ("follow", "erp", None, "sales_1", False, False, '[{"name":"n"}]'),
            ("follow", "erp", None, "sales_2", False, True, '[{"name":"n"}]'),
            ("later", "lake", "public", "notes", False, False, None),
            ("since", "erp", None, "visits", False, False, None),
        ],
    ),
    "fdl_pipe_target_info_define": (
        "i.name, connection_name, fdl_database, fdl_schema, source_change_strategy, update_timestamp_column, apply_ddl "
        f"FROM @ {NAMED} t.id",
        [
            ("follow", "lake", "lake", "ods", "LOGICAL_DELETE", False, True),
            ("later", "erp", "erp", None, "PHYSICAL_DELETE", False, True),
            ("since", "olap", None, None, "PHYSICAL_DELETE", False, True),
        ],
    ),
    "fdl_pipe_dest_table_define": (
        "s.fdl_table, t.fdl_schema, t.fdl_table, t.fdl_columns ->> '$[0].name', advanced_config, "
        "to_table_type, to_table_comment FROM @ JOIN fdl_pipe_src_table_define s ON s.target_table_id = t.id",
        [
            ("items", "ods", "items", "amount", '{"key":[],"deletes":"mark"}', None, "What we sell"),
            ("sales_1", "ods", "sales", "amount", '{"key":[],"deletes":"mark"}', None, None),
            ("sales_2", "ods", "sales", "amount", '{"key":[],"deletes":"mark"}', None, None),
            ("notes", None, "notes", None, '{"key":[],"deletes":"delete"}', None, None),
            (
                "visits",
                None,
                "visits",
                None,
                '{"key":[],"deletes":"delete","engine":"ReplacingMergeTree","partition_by":"day",'
                '"properties":{"index_granularity":"64"}}',
                "ReplacingMergeTree",
                None,
            ),
        ],
    ),
    "fdl_pipe_group_define": (
        f"i.name, t.name, fdl_columns FROM @ {NAMED} task_id",
        [("follow", "sales", '[{"name":"amount"}]')],
    ),
    "fdl_pipe_table_group_define": (
        "g.name, s.fdl_table, column_name_map FROM @ JOIN fdl_pipe_group_define g ON g.id = group_id "
        "JOIN fdl_pipe_src_table_define s ON s.id = t.id",
        [("sales", "sales_1", '{"n":"amount"}'), ("sales", "sales_2", '{"n":"amount"}')],
    ),
    "fdl_pipe_table_map_define": (
        "DISTINCT s.fdl_table, g.name, d.fdl_table, map_type, table_map_type FROM @ "
        "JOIN fdl_pipe_dest_table_define d ON d.id = target_id LEFT JOIN fdl_pipe_src_table_define s ON s.id = source_id "
        "LEFT JOIN fdl_pipe_group_define g ON g.id = source_id",
        [
            ("items", None, "items", "POSITION", "TABLE_TO_TABLE"),
            (None, "sales", "sales", "NAME", "GROUP_TO_TABLE"),
            ("notes", None, "notes", "NAME", "TABLE_TO_TABLE"),
            ("visits", None, "visits", "NAME", "TABLE_TO_TABLE"),
        ],
    ),
    "fdl_pipe_savepoint": (
        f"i.name, type, value, incremental_timestamp FROM @ {NAMED} task_id",
        [("follow", "BINLOG", '{"table":"erp.items","position":"b.1:4"}', T - 9000)],
    ),
    "fdl_pipe_table_record": (
        "fdl_table, status, insert_record_count, insert_traffic, update_record_count, delete_record_count, delete_traffic, "
        "to_sync_record_count, read_record_count, read_total_traffic, error_record_count, last_start_time, last_log_time, "
        "last_write_time, last_massage_write_time, last_read_time, last_massage_read_time "
        "FROM @ JOIN fdl_pipe_src_table_define USING (id, task_id)",
        [
            (
                "items",
                "FOLLOWING",
                3,
                30,
                3,
                4,
                40,
                5,
                15,
                150,
                1,
                T + 1000,
                T + 2000,
                T + 3000,
                T - 1000,
                T + 6000,
                T + 5000,
            ),
            ("sales_1", "STARTING", *[0] * 9, T + 1000, T + 2000, *[None] * 4),
            ("sales_2", "STOPPED", *[0] * 9, T + 1000, T + 2000, *[None] * 4),
        ],
    ),
    "fdl_pipeline_task_record": (
        "i.name, status, firstStartTime, udpateTime = lastStartTime + 1000, workNodeId, lastStartTime, "
        f"startMessage FROM @ {NAMED} t.id",
        [
            ("follow", "RETRYING", T - 9000, True, "node1", T + 1000, "lost the source's server ***"),
            ("later", "OFF", *[None] * 5),
            ("since", "WAITING", *[None] * 5),
        ],
    ),
    "fine_dp_pipeline_dirty": (
        "t.id, fdl_table, primary_key, timestamp, fdl_code, error_message, fdl_extra ->> '$.column' "
        "FROM @ JOIN fdl_pipe_src_table_define s ON s.id = task_table_id AND s.task_id = t.task_id",
        [
            (
                "d1",
                "items",
                '{"before":{"id":"***"},"after":{"id":"***"}}',
                T + 4000,
                4,
                "*** is too long. Failing row contains ***, so it stays",
                "n",
            )
        ],
    ),
    "fdl_service_app": (
        f"i.name, path, authInfo ->> '$.authType', authInfo ->> '$.authConfig[1]' FROM @ {NAMED} appId",
        [
            ("portal", "portal", "AppCodeAuth", '{"code":"","type":"AppCodeAuth"}'),
            ("partner", "partner", "DigestSignatureAuth", '{"code":"","type":"AppCodeAuth"}'),
        ],
    ),
    "fdl_service_mapping": (
        "path, request_path, expireTime FROM @ JOIN fdl_service_app ON appId = app_id JOIN fdl_service_api a ON a.id = api_id",
        [("portal", "orders", -1), ("portal", "intake", 1_927_670_400_000)],
    ),
    "fdl_service_api": (
        "i.name, timeout, task_type, request_config ->> '$.method', request_config ->> '$.parameters[0].default', "
        f"response_config ->> '$.pageSize', service_config ->> '$.connection' FROM @ {NAMED} t.id",
        [
            ("orders", 5000, "QUERY", "GET", "1", "100", "shop"),
            ("intake", 30_000, "RECEIVE", "POST", None, "100", None),
        ],
    ),
    "fdl_service_offset": (f"i.name, t.offset FROM @ {NAMED} api_id", [("intake", 42)]),
    "fdl_service_rule": (
        "sort_index, name, rule_type, scope, content, enable, createUser FROM @",
        [
            (0, "urgent", "BLACK_LIST", "GLOBAL", '["192.0.2.2"]', True, ME),
            (1, "banned", "BLACK_LIST", "GLOBAL", '["192.0.2.1"]', False, ME),
            (2, "fence", "WHITE_LIST", "INSTANCE", '["10.0.0.0/8"]', True, ME),
            (3, "fence", "RATE_LIMIT", "INSTANCE", '{"calls":5}', True, ME),
        ],
    ),
    "fdl_service_rule_object": (
        "r.name, t.rule_type, i.name FROM @ JOIN fdl_service_rule r ON r.id = rule_id "
        f"JOIN fdl_service_mapping m ON m.id = object_id {NAMED} m.api_id",
        [("fence", "WHITE_LIST", "orders"), ("fence", "RATE_LIMIT", "orders")],
    ),
    "fdl_service_common_config": (
        f"i.name, config_type, config_value FROM @ {NAMED} config_id",
        [("orders", "API_STORE_CONFIG", "FAILURES"), ("intake", "API_STORE_CONFIG", "CALLS")],
    ),
    "fine_datacenter_sql_script": (
        "name, connection, content, last_log ->> '$.user', last_log ->> '$.statements[0].status' FROM @",
        [("peek", "shop", "SELECT nothing FROM orders; -- password=***", "ada", "failed")],
    ),
    "fine_datacenter_updatelog": (
        "name, editor, modified_time = create_time FROM @ JOIN fine_datacenter_sql_script s ON s.id = script_id",
        [("peek", ME, True)],
    ),
    "fine_dp_general_config": (
        "type, config FROM @",
        [("AUTO_CREATE_TABLE_CASE", '{"transformation":"LOWER_CASE","connections":["mart"]}')],
    ),
    "fine_dp_operate_history": (
        "task_name, operate_type, task_path, task_type FROM @ WHERE operate_user = 'ada' AND task_name IN ('gone', 'old', 'mirror')",
        [
            ("mirror", "EDIT", "/Sales/Daily", "PIPELINE_DEVELOP"),
            ("old", "CREATE", "/Sales", "DATA_DEVELOP"),
            ("old", "DELETE", "/Sales", "DATA_DEVELOP"),
            ("gone", "CREATE", None, "DATA_DEVELOP"),
            ("gone", "DELETE", None, "DATA_DEVELOP"),
        ],
    ),
    "fine_dp_lineage_node": (
        f"i.name, resource_info ->> '$.nodeName', c.component_type FROM @ {NAMED} group_id "
        "JOIN fdl_wf_container_cmp_def c ON c.component_id = t.resource_id WHERE i.name = 'load'",
        [("load", "fetch", "COPY"), ("load", "shape", "DATAFLOW")],
    ),
    "fine_dp_lineage_edge": (
        "a.resource_info ->> '$.connectionName', a.resource_info ->> '$.tableName', s.resource_info ->> '$.nodeName', "
        "b.resource_info ->> '$.resourceType', b.resource_info ->> '$.tableName' FROM @ "
        "JOIN fine_dp_lineage_edge e ON e.source_id = t.target_id JOIN fine_dp_lineage_node a ON a.id = t.source_id "
        "JOIN fine_dp_lineage_node s ON s.id = t.target_id AND s.graph_id = t.graph_id "
        "JOIN fine_dp_lineage_node b ON b.id = e.target_id WHERE s.resource_info ->> '$.workName' = 'load'",
        [("shop", "orders", "fetch", "DB_TABLE", "orders"), ("mart", "orders", "shape", "FILE", None)],
    ),
    "fine_dp_lineage_sql": (
        f"entity_type, t.name, status FROM @ {NAMED} entity_id WHERE i.name = 'nightly'",
        [("DEV_WORK", "ask", "UNAVAILABLE")],
    ),
    "fine_dp_lineage_event": (
        f"i.name, entity_type, status, event_type FROM @ {NAMED} entity_id",
        [("later", "PIPELINE", 0, "DELETE")],
    ),
    "fdl_connection_lineage": (
        f"connection_id, t.resource_type, publish_state, resource_info ->> '$.workName' FROM @ {NAMED} t.resource_id "
        "WHERE i.name IN ('later', 'orders')",
        [
            ("erp", "PIPELINE", "DEVELOP", "later"),
            ("lake", "PIPELINE", "DEVELOP", "later"),
            ("shop", "DATA_SERVICE_API", "DEVELOP", "orders"),
            ("shop", "DATA_SERVICE_API", "PUBLISH", "orders"),
        ],
    ),
    "fdl_stream_savepoint": (
        f"i.name, value, t.create_time, t.update_time FROM @ {NAMED} work_id",
        [("clicks", "/state/sp-1", T + 20_000, T + 25_000)],
    ),
    "fdl_stream_work_record": (
        "i.name, recordId, status, triggerMethod, triggerBy, stopBy, startTime, finishTime, dirtyDataNum, worker_node_id "
        f"FROM @ {NAMED} workId",
        [
            ("clicks", "j0", 0, 0, "ada", None, T, T + 5000, 0, "node2"),
            ("clicks", "j1", 1, 0, "ada", None, T + 10_000, T + 15_000, 0, "node2"),
            ("clicks", "j2", 2, 1, "ada", "bo", T + 20_000, T + 25_000, 6, "node2"),
        ],
    ),
    "fdl_stream_task_status": (
        f"i.name, status, fisrt_start_time, last_start_time FROM @ {NAMED} work_id",
        [("clicks", "STOPPED", T - 7000, T + 20_000)],
    ),
    **{
        f"{prefix}_detection_record": (
            "i.name, status, trigger_method, finsh_time >= start_time, failed_table_count, total_table_count, last_record "
            f"FROM @ {NAMED} work_id",
            [
                ("sane", "QUEUEING", "FIX_TIME", None, 0, 2, False),
                ("sane", "NOT_PASS", "MANUAL", True, 1, 2, True),
            ],
        )
        for prefix in ("fine", "fdl")
    },
    "fine_detection_work": (
        f"i.name, version, value ->> '$.tables[1].source.table' FROM @ {NAMED} work_id",
        [("sane", "1", "customers")],
    ),
    "fdl_detection_work": (
        f"i.name, t.create_user, task_detail ->> '$.tables[1].source.table' FROM @ {NAMED} work_id",
        [("sane", ME, "customers")],
    ),
    "fine_detection_global_rule": (
        "name, ruleType, detection_object, `range`, rule ->> '$.type', updateDetail ->> '$[0].user' FROM @",
        [("not_negative", "COLUMN", "RANGE", '{"min":"0"}', "range", "ada")],
    ),
    "fdl_detection_global_rule": (
        "name, rule_type, detection_object, rule_range, rule_detail ->> '$.type', update_detail ->> '$[0].user' FROM @",
        [("not_negative", "COLUMN", "RANGE", '{"min":"0"}', "range", "ada")],
    ),
    **{
        f"{prefix}_detection_relation": (
            f"i.name, r.name FROM @ {NAMED} work_id JOIN {prefix}_detection_global_rule r ON r.id = rule_id",
            [("sane", "not_negative")],
        )
        for prefix in ("fine", "fdl")
    },
    "fine_dp_migration_trace": (
        f"i.name, t.resource_type, fork_id FROM @ LEFT {NAMED} t.resource_id",
        [("load", "OFFLINE", "load there"), (None, "SCHEDULE", "often there")],
    ),
    "fine_conf_entity": ("id, value FROM @", [("FDLIntegrationConfig.previewCache", "false")]),
    "fine_connection_catalog": (
        "t.entity_key, t.entity_value ->> '$.type', f.entity_value ->> '$.name' FROM @ "
        "LEFT JOIN fine_connection_catalog f ON f.entity_key = t.entity_value ->> '$.pid' WHERE t.entity_key IN ('shop', 'erp')",
        [("shop", "sqlite", "Daily"), ("erp", "mysql", None)],
    ),
    "fine_test_connection": (
        "entity_key, entity_value ->> '$.success', entity_value ->> '$.user' FROM @",
        [("shop", "true", "ada")],
    ),
    "fdl_catalog": (
        "t.resource_type, t.catalog_type, p.name, t.name, t.description, t.create_user FROM @ "
        "LEFT JOIN fdl_catalog p ON p.id = t.pid AND p.resource_type = t.resource_type "
        "WHERE t.resource_type LIKE 'OFFLINE%'",
        [
            ("OFFLINE", "ENTITY", None, "nightly", "", ME),
            ("OFFLINE", "ENTITY", None, "broken", "", "ada"),
            ("OFFLINE", "ENTITY", "Sales", "sketch", "", "ada"),
            ("OFFLINE", "ENTITY", "Daily", "load", "Loads the orders", ME),
            ("OFFLINE", "PACKAGE", None, "Empty", "", "ada"),
            ("OFFLINE", "PACKAGE", None, "Sales", "", "ada"),
            ("OFFLINE", "PACKAGE", "Sales", "Daily", "Each day", "ada"),
            ("OFFLINE_PIPELINE", "ENTITY", "Daily", "mirror", "", ME),
            ("OFFLINE_PIPELINE", "PACKAGE", None, "Sales", "", "ada"),
            ("OFFLINE_PIPELINE", "PACKAGE", "Sales", "Daily", "Each day", "ada"),
        ],
    ),
    "fdl_recyclebin": (
        "name, path, resource_type, create_user, delete_user FROM @",
        [("old", "/Sales", "OFFLINE", "ada", "ada")],
    ),
    "fdl_work_info": (
        "resource_type, group_concat(name ORDER BY name), min(abs(create_time / 1000 - unix_timestamp()) < 3600) "
        "FROM @ GROUP BY 1",
        [
            ("OFFLINE", "broken,load,nightly,sketch", True),
            ("OFFLINE_PIPELINE", "mirror", True),
            ("PIPELINE", "follow,later,since", True),
            ("STREAM", "clicks", True),
            ("DETECTION", "sane", True),
            ("DATA_SERVICE_API", "intake,orders", True),
            ("DATA_SERVICE_APP", "partner,portal", True),
        ],
    ),
    "fdl_work_status": (
        f"i.name, group_concat(status ORDER BY type) FROM @ {NAMED} t.resource_id "
        "WHERE i.name IN ('load', 'broken', 'later', 'orders') GROUP BY 1",
        [
            ("load", "PUBLISHED,VALID"),
            ("broken", "DRAFT,INVALID"),
            ("later", "OFFLINE,VALID"),
            ("orders", "PUBLISHED,VALID"),
        ],
    ),
    "fdl_control_define": (
        f"i.name, control ->> '$.workAttributeConfig.taskPriority', control ->> '$.errorQueueConfig.limitNum' FROM @ {NAMED} t.resource_id "
        "WHERE i.name IN ('load', 'sketch', 'follow', 'clicks')",
        [("load", "5", None), ("clicks", "0", None), ("sketch", "0", None), ("follow", None, "7")],
    ),
    "fdl_version_info": (
        f"i.name, version, publish_user, t.description FROM @ {NAMED} t.resource_id WHERE t.resource_type = 'OFFLINE'",
        [("load", "1", ME, "first"), ("nightly", "1", ME, "first")],
    ),
    "fdl_control_version": (
        f"i.name, version, control ->> '$.workAttributeConfig.taskPriority' FROM @ {NAMED} t.resource_id "
        "WHERE t.resource_type = 'OFFLINE'",
        [("load", "1", "5"), ("nightly", "1", "0")],
    ),
    "fdl_control_deploy": (
        "i.name, control ->> '$.workAttributeConfig.taskPriority', deploy_user, delopy_time = i.create_time "
        f"FROM @ {NAMED} t.resource_id WHERE t.resource_type IN ('OFFLINE', 'PIPELINE')",
        [
            ("load", "9", ME, True),
            ("since", None, ME, True),
            ("nightly", "0", ME, True),
            ("follow", None, ME, True),
        ],
    ),
    "fdl_conf_entity_x": (
        "namespace, entity_value ->> '$.version' FROM @",
        [("DPFineDBVersionStore", __version__)],
    ),
    "fine_rtc_task_config": ("* FROM @", [("cap", "mysql://erp", "erp", "BINLOG", T, "node1", True)]),
    "fdl_rtc_capture_state": (
        "id, update_time, capture_state ->> '$.position.file', capture_state ->> '$.readCount' FROM @",
        [("cap", T + 2000, "b.1", "9")],
    ),
    "fdl_rtc_supplement_record": (
        "batch_id, capture_key, start_time, status, i.name, supplement_table_info ->> '$[0].table', "
        f"supplement_table_info ->> '$[0].count' FROM @ {NAMED} supplement_table_info ->> '$[0].taskId'",
        [
            ("u1", "cap", T + 1000, "INTERRUPTED", "follow", "erp.items", "1"),
            ("u2", "cap", T + 8000, "DONE", "follow", "erp.items", "8"),
        ],
    ),
    "fdl_rtc_table_state": (
        "capture_key, batch_id, rtc_table, rtc_position, rtc_columns, rtc_active, rtc_error, last_event_record_time FROM @",
        [
            (
                "cap",
                "u2",
                "erp.items",
                '{"file":"b.1"}',
                '[{"name":"n"}]',
                False,
                "cannot decode ***",
                T + 3000,
            )
        ],
    ),
    "fdl_data_cleaning_rule": (
        "name, rule_entity, length(rule_signature), modify_detail ->> '$[0].user' FROM @",
        [("neat", '{"steps":[{"type":"trim"},{"type":"hash"}]}', 64, "ada")],
    ),
    "fdl_data_cleaning_refer": (
        f"r.name, i.name, task_namespace FROM @ {NAMED} task_id JOIN fdl_data_cleaning_rule r ON r.id = rule_id",
        [("neat", "load", "DEVELOP"), ("neat", "load", "PUBLISH")],
    ),
    "fdl_offline_pipe_src_info": (
        f"i.name, connection_type, connection_name, c.entity_key FROM @ {NAMED} t.id "
        "JOIN fine_connection_catalog c ON c.id = dm_connection_id",
        [("mirror", "sqlite", "shop", "shop")],
    ),
    "fdl_offline_pipe_dest_info": (
        f"i.name, connection_name, add_update_timestamp, load_type FROM @ {NAMED} t.id",
        [("mirror", "mart", True, "FULL")],
    ),
    "fdl_offline_pipe_table_map": (
        "s.fdl_table, d.fdl_table, map_type FROM @ JOIN fdl_offline_pipe_src_table s USING (id) "
        "JOIN fdl_offline_pipe_dest_table d USING (id)",
        [("orders", "all_orders", "POSITION"), ("customers", "raw_customers", "NAME")],
    ),
    "fdl_offline_pipe_src_table": (
        f"i.name, fdl_table, json_length(fdl_columns) FROM @ {NAMED} task_id",
        [("mirror", "orders", 3), ("mirror", "customers", 1)],
    ),
    "fdl_offline_pipe_dest_table": (
        "fdl_table, to_table_mode, to_table_comment, fdl_columns LIKE '%written_at%' FROM @",
        [("all_orders", "AUTO_CREATE", "Every order", True), ("raw_customers", "AUTO_CREATE", None, True)],
    ),
    "fdl_offline_pipe_ins_rec": (
        "i.name, instance_status, trigger_method, consume_time = 4000, total_table_count, error_table_count, dirty_count, "
        f"table_detail ->> '$[0].table', table_detail ->> '$[0].writeCount', table_detail ->> '$[0].tableChanges', last_record FROM @ {NAMED} work_id",
        [
            ("mirror", "ERROR", "FIX_TIME", True, 2, 2, 6, "a", "0", "new: n", False),
            ("mirror", "SUCCESS", "MANUAL", False, 2, 0, 0, "orders", "2", None, True),
        ],
    ),
    **{name: ("* FROM @", []) for name in EMPTY},
}


def projection_of(workspace):
    return find_connection(workspace, ADA, "finedb").projection


def every_row(workspace):
    found = {name: [] for name in TABLES}
    wanted = [Wanted(table.offered, list(table.offered.columns)) for table in TABLES.values()]
    for own, rows in projection_of(workspace).read(wanted):
        found[own.table.name] += [dict(zip(own.columns, row, strict=True)) for row in rows]
    return found


def test_the_tables_have_finedatalinks_names_and_columns():
    lines = Path(__file__).with_name("columns.txt").read_text().splitlines()
    documented = {name: columns.split() for name, columns in (line.split(":") for line in lines)}
    documented |= {twin: documented[name] for twin, name in TWINS.items()}

    assert {name: list(table.offered.columns) for name, table in TABLES.items()} == documented
    assert EXPECTED.keys() | TWINS.keys() == TABLES.keys()


@pytest.mark.parametrize("table", TABLES)
def test_each_table_shows_the_workspace(known, table):
    sql, rows = EXPECTED.get(table) or EXPECTED[TWINS[table]]

    assert sorted(query(known, "SELECT " + sql.replace("@", f"{table} t")), key=repr) == sorted(
        rows, key=repr
    )


def test_keys_are_unique_and_only_the_listed_columns_are_never_filled(known):
    unfilled = set()
    for name, rows in every_row(known).items():
        table = TABLES[name].offered
        assert len({tuple(row[column] for column in table.key) for row in rows}) == len(rows), name
        never = {column for column in table.columns if all(row[column] is None for row in rows)}
        assert never >= set(table.lacking)
        unfilled |= {(name, column) for column in never - set(table.lacking)}

    # SQLite has neither databases nor schemas.
    ends = ("dest_info", "src_table", "dest_table")
    assert unfilled == {
        (f"fdl_offline_pipe_{end}", f"fdl_{part}") for end in ends for part in ("database", "schema")
    }


def test_the_manual_lists_the_columns_that_are_null():
    page = (Path(__file__).parents[2] / "docs/systems/finedb.md").read_text()
    listed = {}
    for names, columns in re.findall(
        r"^\| (`.*) \| (.*) \|$", page.partition("## Columns that are NULL")[2], re.M
    ):
        for name in re.findall(r"`(\w+)`", names):
            listed[name] = re.findall(r"`(\w+)`", columns) or list(TABLES[name].offered.columns)

    assert listed == {name: list(own.offered.lacking) for name, own in TABLES.items() if own.offered.lacking}


def test_control_has_finedatalinks_two_shapes(known):
    sql = f"SELECT i.name, control, t.id FROM fdl_control_define t {NAMED} t.resource_id"
    found = {name: (json.loads(control), own_id) for name, control, own_id in query(known, sql)}
    nobody = {"users": None, "depts": None, "roles": None, "roleStr": None}

    assert found["load"][0] == {
        "workAttributeConfig": {
            "taskPriority": 5,
            "customLogLevel": True,
            "logLevel": "WARN",
            "dispatchType": None,
            "executionStrategy": 1,
        },
        "noticeConfig": {
            "notification": True,
            "noticeConfig": {
                "notify": True,
                "notifyInDetail": True,
                "notifyDirtyData": True,
                "notifyDirtyDataInDetail": False,
                "notifyDDLChangeEvent": True,
            },
            "userGroup": nobody | {"roles": ["developer"]},
            "noticeChannels": ["post"],
        },
        "timeoutRetryConfig": {
            "timeoutConfig": {"hour": 1, "minute": 30, "enabled": True},
            "retryConfig": {"max": 3, "delayMinute": 2, "enabled": True},
            "errorLimitConfig": {"enable": True, "limit": 10},
        },
    }
    assert [name for name, is_on in found["later"][0]["notifyConfig"]["notifyContent"].items() if is_on] == [
        "ddl"
    ]
    assert found["follow"][0] == {
        **dict.fromkeys(("id", "controlId"), found["follow"][1]),
        "errorQueueConfig": {"limitNum": 7},
        "notifyConfig": {
            "notification": True,
            "notifyContent": {
                "taskError": True,
                "syncingSourceTableDeleted": True,
                "notifyInDetail": False,
                "ddl": False,
                "retryNotice": False,
            },
            "userGroup": nobody,
            "noticeChannels": ["ops"],
        },
        "retry": {"max": -1, "delayMinute": 0.083, "enabled": True},
        "logConfig": {"customLogLevel": True, "logLevel": "ERROR"},
    }


def test_no_cell_holds_a_secret_or_a_value_of_a_row(known):
    cells = repr(every_row(known))
    with known.store.reading() as store:
        kept = [
            *store.scalars(select(tables.users.c.password_hash)),
            *store.scalars(select(tables.credentials.c.digest)),
        ]
        kinds = set(store.scalars(select(tables.resources.c.kind).join(tables.secrets)))

    assert (kinds, len(kept)) == ({"connection", "channel", "app", "cleaning_rule"}, 2)
    assert re.findall(r".{0,60}planted.{0,20}", cells) == []
    assert [secret for secret in kept if secret in cells] == []


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("SELECT name FROM fdl_work_info", {"resources"}),
        ("SELECT taskStatus FROM fdl_work_last_record", {"runs", "resources"}),
        ("SELECT dirtyDataNum FROM fdl_work_last_record", {"runs", "resources", "run_steps"}),
        (
            "WITH fdl_work_last_record AS (SELECT 1) SELECT * FROM fdl_work_last_record, fine_conf_entity",
            set(),
        ),
        ("SELECT count(*) FROM fdl_stream_work_record -- fdl_catalog", {"stream_starts", "resources"}),
    ],
)
def test_a_report_reads_only_the_tables_and_columns_that_it_names(known, sql, read):
    asked = []

    def note(connection, cursor, statement, *_):
        asked.append(statement)

    with known.store.reading() as store:
        engine = store.engine
    event.listen(engine, "before_cursor_execute", note)
    try:
        query(known, "SELECT 1")
        to_find_it = set(asked)
        assert query(known, sql)
    finally:
        event.remove(engine, "before_cursor_execute", note)

    own = " ".join(statement for statement in asked if statement not in to_find_it)
    assert set(re.findall(r"(?:FROM|JOIN) (\w+)", own)) == read


def test_runs_come_in_batches_from_one_state_of_the_store(known, monkeypatch):
    monkeypatch.setattr(declaring, "BATCH_ROWS", 2)
    wanted = Wanted(TABLES["fdl_work_last_record"].offered, ["id"])
    batches = projection_of(known).read([wanted, wanted, replace(wanted, only_last=True)])
    sizes = [len(next(batches)[1])]
    try:
        with known.store.writing() as store:
            add_run(store, "sketch", "late", "SUCCESS", 0)
        sizes += [len(rows) for _, rows in batches]
    finally:
        with known.store.writing() as store:
            store.execute(tables.runs.delete().where(tables.runs.c.id == "late"))

    assert sizes == [2, 2, 2] * 2 + [2]
