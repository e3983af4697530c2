kind: api
name: sales_by_day
path: sales/daily
source:
  connection: warehouse
  query: |
    SELECT day, store_code, store_name, online_amount, total_amount FROM daily_summary
    WHERE day BETWEEN ${from} AND ${to} [[AND store_code = ${store}]]
    ORDER BY day, store_code
parameters:
  from: {type: date}
  to: {type: date}
  store: {type: text, required: false}
---
kind: app
name: dashboard
auth: {type: app_code, code: "${env:DASHBOARD_CODE}"}
apis: [sales_by_day]
