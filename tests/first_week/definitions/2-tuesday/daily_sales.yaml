kind: workflow
name: daily_sales
timezone: Asia/Shanghai
parameters:
  day: {type: date, default: "${cyctime | date}"}
control:
  alerts: [{channels: [ops], when: [failure, recovery]}]
steps:
  - name: load_tills
    type: dataflow
    nodes:
      - name: report
        type: read
        source:
          connection: accounts
          path: "门店销售月报_${day | yyyy-MM}.xlsx"
          skip_footer: 1  # The total
      - name: named
        type: select
        input: report
        rename: {日期: day, 门店编号: store_code, 小票数: receipts, 销售额: amount}
      - name: tidy
        type: clean
        input: named
        rules: [{columns: [store_code], rule: store_code}]
      - {name: that_day, type: filter, input: tidy, where: "day = ${day}"}
      - name: out
        type: write
        input: that_day
        target: {connection: warehouse, table: till_sales, mode: overwrite, where: "day = ${day}"}

  - name: gate
    type: check
    after: [load_tills]
    check: tills_are_sound
    parameters: {day: "${day}"}

  - name: summarise
    type: dataflow
    after: [gate]
    nodes:
      - name: tills
        type: read
        source: {connection: warehouse, query: "SELECT * FROM till_sales WHERE day = ${day}"}
      - name: stores
        type: read
        source: {connection: warehouse, table: ods.stores, columns: [id, code, name]}
      - name: online
        type: read
        source:
          connection: warehouse
          query: |
            SELECT o.store_id, count(DISTINCT o.id) AS online_orders, sum(i.amount)::numeric(14, 2) AS online_amount
            FROM ods.orders o JOIN ods.order_items i ON i.order_id = o.id
            WHERE o.status IN ('paid', 'shipped') AND o.ordered_at::date = ${day}
            GROUP BY o.store_id
      - {name: with_store, type: join, inputs: [tills, stores], keys: [store_code], right_keys: [code]}
      - {name: with_online, type: join, inputs: [with_store, online], how: left, keys: [id], right_keys: [store_id]}
      - {name: filled, type: fill_nulls, input: with_online, values: {online_orders: 0, online_amount: 0}}
      - {name: totalled, type: compute, input: filled, columns: {total_amount: amount + online_amount}}
      - name: chosen
        type: select
        input: totalled
        columns: [day, store_code, name, amount, online_orders, online_amount, total_amount]
        rename: {name: store_name, amount: till_amount}
      - name: out
        type: write
        input: chosen
        target: {connection: warehouse, table: daily_summary, mode: upsert, key: [day, store_code]}
