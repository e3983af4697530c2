"""Monday: the shop comes into the warehouse, and stays equal while its developers alter it."""

from tests.first_week import shop


def bring_the_shop_in(team):
    team.deploys(
        "1-monday",
        SHOP_URL=team.shop.url,
        WAREHOUSE_URL=team.warehouse.url,
        SMTP_PORT=team.mailbox.fields["port"],
    )

    (error,) = [
        line
        for line in team.headwater("replications", "check", "shop_to_warehouse", status=1).splitlines()
        if line.startswith("error: ")
    ]
    assert 'and 15 more: no schema "ods"' in error
    team.warehouse.execute(error.partition("run: ")[2])
    assert team.headwater("replications", "check", "shop_to_warehouse").endswith("\nready\n")

    team.serves()

    team.waits_for_the_replica()
    assert team.warehouse.query("SELECT count(*) FROM ods.order_items") == [
        (len(shop.rows()["order_items"]),)
    ]


def alter_it_meanwhile(team):
    team.shop.execute("""
        UPDATE stock SET quantity = quantity - 1 WHERE store_id = 1;
        ALTER TABLE orders ADD channel ENUM('app', 'web') NOT NULL DEFAULT 'web' AFTER status;
        UPDATE orders SET channel = 'app' WHERE id % 3 = 0;
        ALTER TABLE customers MODIFY name VARCHAR(80) NOT NULL, RENAME COLUMN phone TO mobile;
        INSERT INTO customers (name, mobile, preferences) VALUES (repeat('茶', 80), '17000009999', '{"新": true}');
        ALTER TABLE suppliers DROP rating;
        UPDATE suppliers SET notes = '已续约';
        UPDATE reviews SET body = '改了主意' WHERE id = 1;
        UPDATE price_history SET valid_from = '2024-08-01' WHERE valid_from = '2024-07-01';
        DELETE FROM page_views WHERE customer_id IS NULL LIMIT 2
    """)

    team.waits_for_the_replica()
    told = "".join(team.reads_mail("shop_to_warehouse met a table change", count=4))
    for change in (
        '"channel" was added',
        '"phone" was renamed',
        '"name" was changed',
        '"rating" was dropped',
    ):
        assert change in told
    assert team.asks("replications", "compare", "shop_to_warehouse", "--table", "orders")["equal"]
