kind: check
name: tills_are_sound
timezone: Asia/Shanghai
parameters:
  day: {type: date, default: "${cyctime | date}"}
tables:
  - source: {connection: warehouse, table: till_sales}
    where: day = ${day}
    rules:
      - {type: row_count, min: 1}
      - {type: unique, columns: [store_code]}
      - {type: range, column: amount, min: 0, max: 100000}
      - name: known store
        type: references
        columns: [store_code]
        other: {connection: warehouse, table: ods.stores}
        other_columns: [code]
