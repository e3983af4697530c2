kind: workflow
name: close_the_day
description: Has the made-up shops trade until this evening, and then runs daily_sales
timezone: Asia/Singapore
steps:
  # Real shops would not need this step.
  - {name: trade, type: python, file: shop.py, arguments: ["${cyctime | date}"]}
  - {name: sales, type: call, after: [trade], workflow: daily_sales}
---
kind: calendar
name: working_days
country: SG
---
kind: schedule
name: evenings
tasks: [close_the_day]
at: ["23:00"]
timezone: Asia/Singapore
calendar: working_days
