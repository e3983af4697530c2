kind: connection
name: shop
url: ${env:SOAK_SHOP}
---
kind: connection
name: bank
url: ${env:SOAK_BANK}
---
kind: connection
name: warehouse
url: ${env:SOAK_WAREHOUSE}
---
kind: connection
name: bus
url: ${env:SOAK_BUS}
---
kind: connection
name: inbox
type: queue
---
kind: replication
name: follow_shop
source: {connection: shop}
target: {connection: warehouse, schema: shop}
tables: [{name: accounts}, {name: items}, {name: marks}, {name: regions}]
---
kind: replication
name: follow_bank
source: {connection: bank}
target: {connection: warehouse, schema: bank}
tables: [{name: accounts}, {name: items}, {name: marks}, {name: regions}]
---
kind: stream
name: count_stock
sources:
  items: {connection: bank, table: items, changes_via: bus}
targets:
  stock:
    connection: warehouse
    table: stock
    columns: {shelf: integer, items: bigint, amount: bigint}
    key: [shelf]
sql: INSERT INTO stock SELECT shelf, COUNT(*), SUM(amount) FROM items GROUP BY shelf
control: {retry_delay: 5s}
---
kind: workflow
name: collect
control: {retries: 2, retry_delay: 3s, overlap: latest}
steps:
  - name: shop
    type: copy
    source: {connection: shop, table: events}
    target: {connection: warehouse, table: shop_events}
    incremental: {cursor: id}
  - name: bank
    type: copy
    source: {connection: bank, table: events}
    target: {connection: warehouse, table: bank_events}
    incremental: {cursor: id}
  - name: clicks
    type: copy
    source: {connection: inbox, table: clicks}
    target: {connection: warehouse, table: clicks}
---
kind: workflow
name: summarise
control: {retries: 2, retry_delay: 3s, overlap: queue}
steps:
  - name: add_up
    type: dataflow
    nodes:
      - {name: shop, type: read, source: {connection: shop, table: accounts}}
      - {name: bank, type: read, source: {connection: bank, table: accounts}}
      - {name: both, type: union, inputs: [shop, bank]}
      - {name: sums, type: aggregate, input: both, by: [region], columns: {balance: sum(balance)}}
      - {name: out, type: write, input: sums, target: {connection: warehouse, table: totals, mode: replace}}
  - {name: gate, type: check, after: [add_up], check: totals_balance}
---
kind: check
name: totals_balance
tables:
  - source: {connection: warehouse, table: totals}
    rules:
      - {type: unique, columns: [region]}
      - {type: sql, query: SELECT sum(balance) FROM totals, min: 0, max: 0}
---
kind: schedule
name: collecting
tasks: [collect]
every: ${env:SOAK_COLLECT_SECONDS}s
missed: all
---
kind: schedule
name: summarising
tasks: [summarise]
every: ${env:SOAK_SUMMARISE_SECONDS}s
missed: all
---
kind: api
name: account
path: accounts/{id}
parameters:
  id: {type: integer}
source:
  connection: warehouse
  query: |
    SELECT id, holder,
           (SELECT sum(balance) FROM shop.accounts) AS shop,
           (SELECT sum(balance) FROM bank.accounts) AS bank,
           (SELECT count(*) FROM totals) AS regions
    FROM shop.accounts WHERE id = ${id}
---
kind: api
name: orders
path: orders
receive:
  fields: {id: {type: integer, required: true}, note: {type: text}}
  target: {connection: warehouse, table: orders}
---
kind: api
name: clicks
path: clicks
receive:
  fields: {id: {type: integer, required: true}, note: {type: text}}
  target: {connection: inbox, table: clicks}
---
kind: app
name: soak
auth: {type: app_code, code: soak}
apis: [account, orders, clicks]
