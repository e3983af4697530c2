kind: calendar
name: working_days
country: CN
---
kind: schedule
name: evenings
tasks: [daily_sales]
at: ["23:00"]
timezone: Asia/Shanghai
calendar: working_days
start: ${env:FIRST_EVENING}
