kind: connection
name: shop
url: ${env:SHOP_URL}
---
kind: connection
name: warehouse
url: ${env:WAREHOUSE_URL}
---
kind: channel
name: ops
type: mail
host: 127.0.0.1
port: ${env:SMTP_PORT}
tls: "off"
sender: headwater@example.org
to: [data@example.org]
