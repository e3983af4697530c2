kind: connection
name: bus
url: ${env:KAFKA_URL}
---
kind: stream
name: live_sales
sources:
  order_items: {connection: shop, table: order_items, changes_via: bus}
targets:
  product_sales:
    connection: warehouse
    table: product_sales
    columns: {product_id: bigint, sold: bigint, revenue: "decimal(16,2)"}
    key: [product_id]
sql: |
  INSERT INTO product_sales
  SELECT product_id, SUM(quantity), SUM(amount) FROM order_items GROUP BY product_id
