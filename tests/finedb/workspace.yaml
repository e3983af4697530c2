# Each value that starts with "planted" is a secret.
kind: connection
name: shop
type: sqlite
path: shop.db
---
kind: connection
name: mart
type: sqlite
path: mart.db
letter_case: lower
---
kind: connection
name: here
type: files
root: .
---
kind: connection
name: erp
type: mysql
host: 127.0.0.1
port: 1
database: erp
user: reader
password: planted-password
---
kind: connection
name: lake
url: postgresql://writer:planted-in-url@127.0.0.1:1/lake
---
kind: connection
name: box
type: ssh
host: 127.0.0.1
port: 1
user: ops
private_key: planted-private-key
passphrase: planted-passphrase
---
kind: connection
name: crm
type: http
url: http://127.0.0.1:1/
auth: bearer
token: planted-bearer
---
kind: connection
name: inbox
type: queue
---
kind: channel
name: ops
type: webhook
url: http://127.0.0.1:1/planted-hook
secret: planted-signing-secret
---
kind: channel
name: post
type: mail
host: 127.0.0.1
port: 1
user: u
password: planted-mail-password
sender: hw@example.org
---
kind: parameter
name: region
value: north
---
kind: parameter
name: db_password
value: planted-parameter
---
kind: parameter
name: top
type: number
source: {connection: shop, query: SELECT max(id) FROM orders}
preview_value: "2"
---
kind: parameter
name: session_token
source: {connection: shop, query: SELECT 1}
preview_value: planted-preview
---
kind: cleaning_rule
name: tidy
key: planted-hash-key
steps: [{type: trim}, {type: hash}]
---
kind: check_rule
name: positive
rule: {type: range, min: 0}
---
kind: workflow
name: load
description: Loads the orders
parameters: {least: {type: number, default: "0"}}
control:
  timeout: 90m
  retries: 3
  retry_delay: 2m
  max_dirty: 10
  priority: 5
  overlap: latest
  log_level: WARNING
  alerts:
    - {channels: [post], roles: [developer], when: [failure], details: true}
    - {channels: [post], when: [dirty_rows, table_change]}
notes: [{name: why, text: For the mart}]
positions: {fetch: "10, 20"}
steps:
  - name: fetch
    type: copy
    description: All of them
    source: {connection: shop, table: orders}
    target: {connection: mart, table: orders, mode: replace}
  - name: shape
    type: dataflow
    after: [fetch]
    nodes:
      - {name: in, type: read, source: {connection: mart, query: "SELECT id, phone FROM orders"}}
      - {name: scrub, type: clean, description: Hides phones, input: in, rules: [{columns: [phone], rule: tidy}]}
      - {name: out, type: write, input: scrub, target: {connection: here, path: phones.csv, mode: replace}}
      - {name: spare, type: write, disabled: true, input: scrub, target: {connection: mart, table: spare}}
---
kind: workflow
name: nightly
parameters: {api_token: {default: planted-default}}
steps:
  - {name: first, type: call, workflow: load}
  - name: each
    type: loop
    after: [{step: first, when: always}]
    wait_for: any
    for_each: [a, b]
    steps:
      - {name: grant, type: sql, connection: mart, sql: "CREATE USER u IDENTIFIED BY 'planted-in-sql'"}
  - name: push
    type: python
    connection: box
    disabled: true
    file: /opt/push.py
    interpreter: python3
    timeout: 2m
    arguments: [--day, today, --password, planted-argument]
    environment: {PGPASSWORD: planted-variable}
  - {name: inline, type: shell, connection: box, script: "export TOKEN=planted-in-script; curl ftp://u:planted-in-address@h/"}
  - name: ask
    type: assign
    source: {connection: crm, path: "count?api_key=planted-in-path", http: {headers: {X-Api-Key: planted-header}}}
    set: {n: {take: count}}
---
kind: sync
name: mirror
source: {connection: shop}
target: {connection: mart}
include: ["cust*"]
tables: [{name: orders, to: all_orders, comment: Every order, match: position}]
rename: {prefix: raw_}
update_time_column: written_at
---
kind: check
name: sane
tables:
  - {source: {connection: shop, table: orders}, rules: [{type: shared, rule: positive, column: amount}]}
  - {source: {connection: shop, table: customers}, rules: [{type: not_null, column: id}]}
---
kind: replication
name: follow
source: {connection: erp}
target: {connection: lake, schema: ods}
deletes: mark
tables:
  - {name: items, match: position, comment: What we sell}
  - {name: "sales_*", to: sales, rename: {n: amount}}
control: {max_dirty: 7, log_level: ERROR, alerts: [{channels: [ops], when: [failure, table_dropped]}]}
---
kind: replication
name: later
source: {connection: lake}
target: {connection: erp}
first_load: false
start: 0/16B3748
control: {alerts: [{channels: [ops], when: [table_change]}]}
tables: [{name: public.notes}]
---
kind: connection
name: olap
type: clickhouse
host: 127.0.0.1
port: 1
---
kind: replication
name: since
source: {connection: erp}
target: {connection: olap}
first_load: false
start: 2024-03-13T16:47:50+08:00
table_options: {engine: MergeTree, partition_by: day, properties: {index_granularity: "64"}}
tables: [{name: visits, table_options: {engine: ReplacingMergeTree}}]
---
kind: stream
name: clicks
sql: |
  CREATE TABLE t (id INT) WITH ('connector' = 'jdbc', 'password' = 'planted-in-flink');
  INSERT INTO kept SELECT id FROM t
targets: {kept: {connection: lake, table: ods.clicks, columns: {id: integer}}}
---
kind: calendar
name: paydays
dates: [2031-01-31, 2031-02-28, 2031-03-31]
exclude: [2031-02-28]
imported_from: paydays.xlsx
---
kind: schedule
name: often
tasks: [load]
every: 2h
start: 2031-01-01 06:30
end: 2031-06-30
timezone: Asia/Shanghai
calendar: paydays
---
kind: schedule
name: weekly
tasks: [nightly, mirror]
at: ["06:00"]
weekdays: [mon]
months: [jan, dec]
disabled: true
---
kind: event_schedule
name: chain
description: After the load
groups:
  - {name: loads, tasks: [load]}
  - {name: reports, tasks: [nightly, sane], after: [loads], fresh: 1d, when: finished, judge: {cron: "0 0 7 1 1 ?"}}
---
kind: script
name: peek
connection: shop
sql: SELECT nothing FROM orders; -- password=planted-in-comment
---
kind: api
name: orders
path: orders
timeout: 5s
records: failures
parameters: {least: {type: integer, default: "1"}}
source: {connection: shop, query: "SELECT id FROM orders WHERE id >= ${least}"}
---
kind: api
name: intake
path: intake
receive: {fields: {id: {type: integer}}, target: {connection: inbox, table: arrivals}}
---
kind: app
name: portal
auth: {type: app_code, code: planted-app-code}
apis: [orders, {api: intake, expires: 2031-01-31}]
---
kind: app
name: partner
auth: {type: digest, secret: planted-digest-secret}
---
kind: api_policy
name: fence
apps: [portal]
apis: [orders]
allow: [10.0.0.0/8]
rate_limit: {calls: 5}
---
kind: api_policy
name: banned
disabled: true
deny: [192.0.2.1]
---
kind: api_policy
name: urgent
priority: 1
deny: [192.0.2.2]
