kind: connection
name: supplier_files
description: What suppliers send
type: files
root: ./data
---
kind: workflow
name: import_stock
description: Loads a supplier's stock list, and sets aside the rows that do not fit
control: {max_dirty: 5}
parameters:
  file: {type: text, default: stock.csv}
steps:
  - name: prepare
    type: sql
    connection: warehouse
    sql: |
      CREATE TABLE IF NOT EXISTS stock (
        sku text PRIMARY KEY,
        product text NOT NULL,
        on_hand integer NOT NULL CHECK (on_hand >= 0),
        unit_price decimal(10, 2) NOT NULL
      )
  - name: load
    type: copy
    after: [prepare]
    source: {connection: supplier_files, path: "${file}"}
    target: {connection: warehouse, table: stock, mode: upsert}
---
kind: script
name: low_stock
description: What to order next
connection: warehouse
sql: |
  SELECT sku, product, on_hand
  FROM stock
  WHERE on_hand < 20
  ORDER BY on_hand;
