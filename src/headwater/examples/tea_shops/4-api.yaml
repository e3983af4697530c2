kind: api
name: sales_by_day
description: What each store sold on each day
path: sales/daily
source:
  connection: tea_warehouse
  query: |
    SELECT day, store, total FROM daily_summary
    WHERE day BETWEEN ${from} AND ${to} [[AND store = ${store}]]
    ORDER BY day, store
parameters:
  from: {type: date}
  to: {type: date}
  store: {type: text, required: false}
---
kind: app
name: dashboard
description: The managers' dashboard
auth: {type: app_code, code: "${env:DASHBOARD_CODE}"}
apis: [sales_by_day]
