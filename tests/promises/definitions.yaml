# What the home of a release folder has. Each secret starts with "test-".
kind: connection
name: shop
type: sqlite
path: /srv/headwater/shop.db
---
kind: connection
name: warehouse
type: sqlite
path: /srv/headwater/warehouse.db
---
kind: connection
name: replica
type: sqlite
path: /srv/headwater/replica.db
---
kind: connection
name: drop
type: files
root: /srv/headwater/drop
---
kind: connection
name: inbox
type: queue
keep_days: 3650
---
kind: parameter
name: region
value: 华东
---
kind: cleaning_rule
name: pseudonym
key: test-hash-key
steps: [{type: trim}, {type: hash}]
---
kind: check_rule
name: positive
rule: {type: range, min: 0}
---
# Each step keeps another kind of checkpoint, or keeps it in another place.
kind: workflow
name: nightly
description: 每晚装载
parameters: {least: {type: number, default: "0"}}
control: {timeout: 90m, priority: 5}
notes: [{name: why, text: For the warehouse}]
steps:
  - name: to_table
    type: copy
    source: {connection: shop, table: orders}
    target: {connection: warehouse, table: orders}
    incremental: {cursor: day}
  - name: to_file
    type: copy
    source: {connection: shop, table: orders}
    target: {connection: drop, path: orders.csv, mode: append}
    incremental: {cursor: day}
  - name: to_parts
    type: copy
    source: {connection: shop, table: orders}
    target: {connection: drop, path: part.csv, mode: append, max_rows: 2}
    incremental: {cursor: day}
  - name: to_service
    type: copy
    source: {connection: shop, table: orders}
    target: {connection: crm, path: orders, http: {batch: 100}}
    incremental: {cursor: day}
  - name: from_service
    type: copy
    after: [to_table]
    source: {connection: crm, path: leads, http: {since: {field: day, parameter: since}}}
    target: {connection: warehouse, table: leads}
  - name: from_files
    type: copy
    after: [from_service]
    source: {connection: drop, path: "till_*.csv", only_new: true, quiet_seconds: 0}
    target: {connection: warehouse, table: tills}
  - name: from_queue
    type: copy
    after: [from_files]
    source: {connection: inbox, table: clicks}
    target: {connection: warehouse, table: clicks}
  - name: shape
    type: dataflow
    after: [from_queue]
    nodes:
      - {name: in, type: read, source: {connection: warehouse, query: "SELECT id, phone FROM orders WHERE id > ${least}"}}
      - {name: hidden, type: clean, input: in, rules: [{columns: [phone], rule: pseudonym}]}
      - {name: out, type: write, input: hidden, target: {connection: warehouse, table: buyers, mode: replace}}
---
kind: workflow
name: prices
control:
  max_dirty: 5
  alerts: [{channels: [ops], when: [dirty_rows]}]
steps:
  - name: load
    type: copy
    source: {connection: drop, path: prices.csv}
    target: {connection: warehouse, table: prices}
---
kind: workflow
name: late
control: {retries: 1, retry_delay: 1m}
steps:
  - {name: count, type: assign, source: {connection: shop, table: orders}, set: {n: {take: count}}}
  - {name: note, type: sql, after: [count], connection: warehouse, sql: "INSERT INTO late_notes VALUES (${n}, '${region}')"}
---
kind: sync
name: mirror
source: {connection: shop}
target: {connection: warehouse}
include: ["cust*"]
rename: {prefix: raw_}
---
kind: check
name: sound
control:
  alerts: [{channels: [ops], when: [failure]}]
tables:
  - source: {connection: shop, table: orders}
    rules: [{name: paid, type: shared, rule: positive, column: amount}, {type: row_count, min: 1}]
---
kind: stream
name: takings
mode: batch
control: {max_dirty: 5}
sources:
  sales: {connection: drop, path: sales.csv, columns: {shop: text, amount: bigint}}
targets:
  totals: {connection: drop, path: totals, columns: {shop: text, total: bigint}}
sql: INSERT INTO totals SELECT shop, SUM(amount) FROM sales GROUP BY shop
---
kind: calendar
name: paydays
dates: [2091-01-31, 2091-02-28]
---
kind: schedule
name: on_paydays
tasks: [mirror]
at: ["06:30"]
timezone: Asia/Shanghai
calendar: paydays
---
kind: event_schedule
name: afterwards
groups:
  - {name: loads, tasks: [prices, late]}
  - {name: checks, tasks: [sound], after: [loads]}
---
kind: script
name: peek
connection: shop
sql: SELECT count(*) FROM orders
---
kind: api
name: orders
path: orders
parameters: {least: {type: integer, default: "1"}}
source: {connection: shop, query: "SELECT id FROM orders WHERE id >= ${least}"}
---
kind: api
name: clicks
path: clicks
receive: {fields: {id: {type: integer}, page: {type: text}}, target: {connection: inbox, table: clicks}}
---
kind: api
name: returns
path: returns
receive: {fields: {id: {type: integer}}, target: {connection: warehouse, table: returns}}
---
kind: app
name: portal
auth: {type: app_code, code: test-old-code}
apis: [orders, clicks, returns]
---
kind: app
name: partner
auth: {type: digest, secret: test-digest-secret}
apis: [orders]
---
kind: api_policy
name: fence
apps: [portal]
rate_limit: {calls: 1000, per: 1h}
