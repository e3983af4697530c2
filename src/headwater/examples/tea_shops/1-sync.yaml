kind: connection
name: tea_shop
description: The online shop's own database
url: sqlite:///shop.db
---
kind: connection
name: tea_warehouse
description: Where the shop's orders and the tills' takings meet
url: sqlite:///warehouse.db
---
kind: sync
name: shop_to_warehouse
description: Every table of the shop; of its orders, only the latest days
source: {connection: tea_shop}
target: {connection: tea_warehouse}
rename: {prefix: ods_}
cursor: ordered_on
