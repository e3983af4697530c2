kind: replication
name: shop_to_warehouse
source: {connection: shop}
target: {connection: warehouse, schema: ods}
tables:
  - name: "*"
control:
  alerts: [{channels: [ops], when: [failure, table_change, recovery]}]
