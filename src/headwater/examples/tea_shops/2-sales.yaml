kind: connection
name: accounts
description: Where the accounts office saves its monthly reports
type: files
root: ./reports
---
kind: cleaning_rule
name: store_code
description: A store's code, however it was typed
steps:
  - {type: half_width}
  - {type: trim}
  - {type: case, to: upper}
---
kind: check
name: tills_are_sound
description: The gate of daily_sales
timezone: Asia/Singapore
parameters:
  day: {type: date, default: "${cyctime | date}"}
tables:
  - source: {connection: tea_warehouse, table: till_sales}
    where: day = ${day}
    rules:
      - {type: row_count, min: 1}
      - {type: unique, columns: [store_code]}
      - {type: range, column: takings, min: 0, max: 10000}
      - name: known store
        type: references
        columns: [store_code]
        other: {connection: tea_warehouse, table: ods_stores}
        other_columns: [code]
---
kind: workflow
name: daily_sales
description: Adds up each store's day, from its till and its online orders
timezone: Asia/Singapore
parameters:
  day: {type: date, default: "${cyctime | date}"}
steps:
  - {name: sync_shop, type: call, workflow: shop_to_warehouse}

  - name: load_tills
    type: dataflow
    nodes:
      - name: report
        type: read
        source:
          connection: accounts
          path: "tills_${day | yyyy-MM}.xlsx"
          skip_footer: 1  # The total
          types: {Takings: "decimal(10,2)"}
      - name: named
        type: select
        input: report
        rename: {Date: day, Store: store_code, Receipts: receipts, Takings: takings}
      - {name: tidy, type: clean, input: named, rules: [{columns: [store_code], rule: store_code}]}
      - {name: that_day, type: filter, input: tidy, where: "day = ${day}"}
      - name: out
        type: write
        input: that_day
        target: {connection: tea_warehouse, table: till_sales, mode: overwrite, where: "day = ${day}"}

  - name: gate
    type: check
    after: [sync_shop, load_tills]
    check: tills_are_sound
    parameters: {day: "${day}"}

  - name: summarise
    type: dataflow
    after: [gate]
    nodes:
      - {name: orders, type: read, source: {connection: tea_warehouse, table: ods_orders}}
      - {name: paid, type: filter, input: orders, where: "status = 'paid' AND ordered_on = ${day}"}
      - {name: online, type: aggregate, input: paid, by: [store_id], columns: {sold: "sum(amount)::DECIMAL(10,2)"}}
      - {name: tills, type: read, source: {connection: tea_warehouse, table: till_sales}}
      - {name: that_day, type: filter, input: tills, where: "day = ${day}"}
      - {name: stores, type: read, source: {connection: tea_warehouse, table: ods_stores}}
      - {name: with_store, type: join, inputs: [that_day, stores], keys: [store_code], right_keys: [code]}
      - {name: with_online, type: join, inputs: [with_store, online], how: left, keys: [id], right_keys: [store_id]}
      - {name: totalled, type: compute, input: with_online, columns: {total: "takings + coalesce(sold, 0)"}}
      - {name: chosen, type: select, input: totalled, columns: [day, name, takings, total], rename: {name: store}}
      - name: out
        type: write
        input: chosen
        target: {connection: tea_warehouse, table: daily_summary, mode: upsert, key: [day, store]}
positions:
  summarise/orders: 0, 0
  summarise/paid: 216, 0
  summarise/online: 432, 0
  summarise/tills: 0, 120
  summarise/that_day: 216, 120
  summarise/stores: 216, 224
  summarise/with_store: 432, 168
  summarise/with_online: 656, 88
  summarise/totalled: 872, 88
  summarise/chosen: 1088, 88
  summarise/out: 1304, 88
