"""A chain of tea shops: its MySQL database of 20 tables, its tills' monthly report, and the summary of both.

All of it follows from the month, so a test can work out what it expects without asking Headwater.
"""

import calendar
import io
import json
import random
from collections import defaultdict
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import xlsxwriter

MONTH = date(2025, 9, 1)
"""In China its 28th, a Sunday, was a working day."""

SCHEMA = """
CREATE TABLE regions (id TINYINT UNSIGNED PRIMARY KEY, name VARCHAR(20) NOT NULL UNIQUE);
CREATE TABLE stores (
  id SMALLINT UNSIGNED PRIMARY KEY,
  code CHAR(5) NOT NULL UNIQUE COMMENT '门店编号',
  name VARCHAR(40) NOT NULL COMMENT '门店名称',
  city VARCHAR(20) NOT NULL,
  region_id TINYINT UNSIGNED NOT NULL,
  services SET('堂食', '外卖', '自提') NOT NULL,
  opens_at TIME NOT NULL,
  opened_in YEAR NOT NULL,
  FOREIGN KEY (region_id) REFERENCES regions (id)
) COMMENT '门店';
CREATE TABLE employees (
  id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  store_id SMALLINT UNSIGNED NOT NULL,
  manager_id INT UNSIGNED,
  name VARCHAR(20) NOT NULL,
  hired_on DATE NOT NULL,
  workdays BIT(7) NOT NULL,
  FOREIGN KEY (store_id) REFERENCES stores (id),
  FOREIGN KEY (manager_id) REFERENCES employees (id)
);
CREATE TABLE customers (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  phone CHAR(11) UNIQUE,
  tier ENUM('普通', '银卡', '金卡') NOT NULL DEFAULT '普通',
  wants_news BIT(1) NOT NULL DEFAULT b'0',
  preferences JSON,
  created_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
) COMMENT '会员';
CREATE TABLE addresses (
  id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  customer_id BIGINT UNSIGNED NOT NULL,
  line VARCHAR(200) NOT NULL,
  latitude DOUBLE,
  longitude DOUBLE,
  is_default TINYINT(1) NOT NULL DEFAULT 0,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
CREATE TABLE categories (
  id SMALLINT PRIMARY KEY,
  parent_id SMALLINT,
  name VARCHAR(20) NOT NULL,
  FOREIGN KEY (parent_id) REFERENCES categories (id)
);
CREATE TABLE suppliers (id INT PRIMARY KEY, name VARCHAR(60) NOT NULL, rating FLOAT, notes TEXT);
CREATE TABLE products (
  id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  sku VARCHAR(12) NOT NULL UNIQUE,
  name VARCHAR(60) NOT NULL,
  category_id SMALLINT NOT NULL,
  supplier_id INT,
  price DECIMAL(8, 2) UNSIGNED NOT NULL,
  attributes JSON NOT NULL,
  FOREIGN KEY (category_id) REFERENCES categories (id),
  FOREIGN KEY (supplier_id) REFERENCES suppliers (id)
) COMMENT '商品';
CREATE TABLE product_images (
  product_id INT UNSIGNED PRIMARY KEY,
  digest BINARY(4) NOT NULL,
  image BLOB NOT NULL,
  FOREIGN KEY (product_id) REFERENCES products (id)
);
CREATE TABLE price_history (
  product_id INT UNSIGNED,
  valid_from DATE,
  price DECIMAL(8, 2) NOT NULL,
  PRIMARY KEY (product_id, valid_from)
);
CREATE TABLE stock (
  store_id SMALLINT UNSIGNED,
  product_id INT UNSIGNED,
  quantity MEDIUMINT NOT NULL,
  counted_at TIMESTAMP(3) NULL,
  PRIMARY KEY (store_id, product_id),
  FOREIGN KEY (store_id) REFERENCES stores (id),
  FOREIGN KEY (product_id) REFERENCES products (id)
);
CREATE TABLE coupons (code VARCHAR(16) PRIMARY KEY, discount DECIMAL(5, 2) NOT NULL, expires_on DATE);
CREATE TABLE orders (
  id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
  store_id SMALLINT UNSIGNED NOT NULL,
  customer_id BIGINT UNSIGNED NOT NULL,
  status ENUM('new', 'paid', 'shipped', 'cancelled') NOT NULL DEFAULT 'new',
  coupon VARCHAR(16),
  note VARCHAR(100),
  ordered_at DATETIME NOT NULL COMMENT '下单时间',
  updated_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  KEY (ordered_at),
  FOREIGN KEY (store_id) REFERENCES stores (id),
  FOREIGN KEY (customer_id) REFERENCES customers (id),
  FOREIGN KEY (coupon) REFERENCES coupons (code)
) COMMENT '线上订单';
CREATE TABLE order_items (
  order_id BIGINT UNSIGNED,
  line_no TINYINT UNSIGNED,
  product_id INT UNSIGNED NOT NULL,
  quantity SMALLINT UNSIGNED NOT NULL,
  unit_price DECIMAL(8, 2) NOT NULL,
  amount DECIMAL(12, 2) AS (quantity * unit_price) STORED,
  PRIMARY KEY (order_id, line_no),
  FOREIGN KEY (order_id) REFERENCES orders (id),
  FOREIGN KEY (product_id) REFERENCES products (id)
);
CREATE TABLE payments (
  id CHAR(32) PRIMARY KEY,
  order_id BIGINT UNSIGNED NOT NULL,
  method ENUM('微信', '支付宝', '银行卡') NOT NULL,
  amount DECIMAL(12, 2) NOT NULL,
  paid_at DATETIME(6) NOT NULL,
  FOREIGN KEY (order_id) REFERENCES orders (id)
);
CREATE TABLE refunds (
  id INT AUTO_INCREMENT PRIMARY KEY,
  payment_id CHAR(32) NOT NULL,
  amount DECIMAL(12, 2) NOT NULL,
  reason TINYTEXT,
  FOREIGN KEY (payment_id) REFERENCES payments (id)
);
CREATE TABLE shipments (
  order_id BIGINT UNSIGNED PRIMARY KEY,
  tracking_no BIGINT UNSIGNED NOT NULL,
  shipped_at DATETIME NOT NULL,
  delivered_at DATETIME,
  FOREIGN KEY (order_id) REFERENCES orders (id)
);
CREATE TABLE reviews (
  id INT AUTO_INCREMENT PRIMARY KEY,
  product_id INT UNSIGNED NOT NULL,
  stars TINYINT NOT NULL CHECK (stars BETWEEN 1 AND 5),
  body MEDIUMTEXT,
  body_length INT AS (char_length(body)) VIRTUAL
);
CREATE TABLE settings (`key` VARCHAR(40) PRIMARY KEY, `value` VARCHAR(200), `说明` VARCHAR(100));
CREATE TABLE page_views (viewed_at DATETIME NOT NULL, customer_id BIGINT UNSIGNED, path VARCHAR(200) NOT NULL);
"""
TABLES = sorted(line.split()[2] for line in SCHEMA.splitlines() if line.startswith("CREATE TABLE"))


class Store(NamedTuple):
    id: int
    code: str
    name: str
    city: str


STORES = [
    Store(1, "SH001", "静安寺店", "上海"),
    Store(2, "SH002", "陆家嘴店", "上海"),
    Store(3, "HZ001", "西湖店", "杭州"),
    Store(4, "BJ001", "三里屯店", "北京"),
    Store(5, "GZ001", "天河店", "广州"),
]
_TEAS = [
    "西湖龙井",
    "碧螺春",
    "黄山毛峰",
    "铁观音",
    "大红袍",
    "正山小种",
    "祁门红茶",
    "普洱熟茶",
    "白毫银针",
    "茉莉花茶",
]


def days(month=MONTH):
    return [month.replace(day=n + 1) for n in range(calendar.monthrange(month.year, month.month)[1])]


def _yuan(chance, least, most):
    return Decimal(chance.randrange(least * 100, most * 100)).scaleb(-2)


def _catalogue(chance, opening):
    products = [
        (n, f"TEA-{n:03}", f"{tea} {grams}g", 2 + n % 2, n % 3 or None, _yuan(chance, 30, 400), json.dumps({"克重": grams, "有机": n % 4 == 0}))
        for n, (tea, grams) in enumerate(((tea, grams) for tea in _TEAS for grams in (100, 250)), 1)
    ]  # fmt: skip
    return {
        "categories": [(1, None, "茶叶"), (2, 1, "绿茶"), (3, 1, "红茶与乌龙")],
        "suppliers": [(1, "钱塘茶厂", 4.5, '账期 30 天\n需要"专用发票"'), (2, "武夷山合作社", 3.7, None)],
        "products": products,
        "product_images": [(n, chance.randbytes(3) + b"\0", chance.randbytes(2000)) for n, *_ in products],
        "price_history": [(row[0], date(2024, m, 1), row[5] - m) for row in products for m in (1, 7)],
        "stock": [
            (store.id, n, chance.randrange(-3, 500), opening + timedelta(milliseconds=n) if n % 5 else None)
            for store in STORES
            for n, *_ in products
        ],
        "coupons": [("WELCOME", Decimal("10.00"), None), ("中秋快乐", Decimal("8.80"), date(2030, 1, 1))],
    }


def _people(chance, opening):
    def name():
        return chance.choice("王李张刘陈杨黄赵") + "".join(chance.sample("伟芳娜敏静磊洋勇艳杰", 2))

    tiers, tastes = ["普通", "银卡", "金卡"], [None, '{"口味": ["清香"], "sugar": 0.5}', "{}"]
    return {
        "regions": [(1, "华东"), (2, "华北"), (3, "华南")],
        "stores": [
            (*store, max(store.id - 2, 1), "堂食,自提" if store.id % 2 else "外卖", time(9, 30), 2015 + store.id)
            for store in STORES
        ],
        "employees": [
            (n, 1 + n % 5, 1 if n > 1 else None, name(), date(2020, 1, n), chance.randrange(128))
            for n in range(1, 16)
        ],
        "customers": [
            (n, name(), f"1700000{n:04}" if n % 9 else None, chance.choice(tiers), n % 2, chance.choice(tastes), opening - timedelta(days=n))
            for n in range(1, 101)
        ],
        "addresses": [(n, n, f"茶园路 {n} 号", 30 + chance.random(), 120 + chance.random(), n % 2) for n in range(1, 61)],
    }  # fmt: skip


def _trade(chance, month, products):
    made = defaultdict(list)
    for day in days(month):
        for store in STORES:
            for _ in range(chance.randrange(6)):
                n = len(made["orders"]) + 1
                at = datetime.combine(day, time()) + timedelta(seconds=chance.randrange(86400))
                status = chance.choices(["new", "paid", "shipped", "cancelled"], [1, 4, 4, 1])[0]
                coupon, note = (
                    chance.choice([None, None, "中秋快乐"]),
                    chance.choice([None, "", "请放门口 🙏"]),
                )
                made["orders"].append((n, store.id, chance.randint(1, 100), status, coupon, note, at, at))
                bought = enumerate(chance.sample(products, chance.randint(1, 3)), 1)
                items = [(n, line, product[0], chance.randint(1, 4), product[5]) for line, product in bought]
                made["order_items"] += items
                if status != "new":
                    payment, due = chance.randbytes(16).hex(), sum(item[3] * item[4] for item in items)
                    method = chance.choice(["微信", "支付宝", "银行卡"])
                    made["payments"].append((payment, n, method, due, at + timedelta(seconds=1.234567)))
                if status == "cancelled":
                    made["refunds"].append((n, payment, due, "不想要了"))
                if status == "shipped":
                    made["shipments"].append((n, 2**64 - n, at + timedelta(hours=3), None))
    return made


@cache
def rows(month=MONTH):
    """Each table's rows, without its generated columns, in an order that the foreign keys allow."""
    chance, opening = random.Random(month.toordinal()), datetime.combine(month, time(9))
    made = _people(chance, opening) | _catalogue(chance, opening)
    made |= _trade(chance, month, made["products"])
    opinions = ["很香，回购！", "包装破了\t差评", "C:\\茶\\N", None]
    made["reviews"] = [(n, 1 + n % 20, 1 + n % 5, opinions[n % 4]) for n in range(1, 41)]
    made["settings"] = [("currency", "CNY", "币种"), ("free_shipping_from", "99", None)]
    # It has no key, and some of its rows are alike.
    made["page_views"] = [(opening, n % 7 or None, f"/茶/{n % 3}") for n in range(50)]
    return made


def fill(database, month=MONTH):
    """Makes the shop in an empty MySQL or MariaDB database, with a month of orders."""
    database.execute(SCHEMA)
    generated = {"order_items": ", DEFAULT", "reviews": ", DEFAULT"}
    with closing(database.connect()) as connection, connection.cursor() as cursor:
        for table, own in rows(month).items():
            marks = f"({', '.join(['%s'] * len(own[0]))}{generated.get(table, '')})"
            cursor.execute(
                f"INSERT INTO {table} VALUES {', '.join(cursor.mogrify(marks, row) for row in own)}"
            )


class Till(NamedTuple):
    day: date
    store_code: str
    receipts: int
    amount: Decimal


def tills(month=MONTH):
    """What each store's till took on each day."""
    chance = random.Random(-month.toordinal())
    return [
        Till(day, store.code, chance.randint(20, 200), _yuan(chance, 600, 15000))
        for day in days(month)
        for store in STORES
    ]


def report_name(month=MONTH):
    return f"门店销售月报_{month:%Y-%m}.xlsx"


def report(month=MONTH, takings=None):
    """The workbook that the accounts office saves: typed by hand, with a title above and a total below."""
    takings = tills(month) if takings is None else takings
    full_width = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("门店销售")
        bold, money = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0.00"})
        dated = book.add_format({"num_format": 'yyyy"年"m"月"d"日"'})
        sheet.merge_range("A1:D1", f"{month.year}年{month.month}月门店销售月报", bold)
        sheet.write_row("A3", ["日期", "门店编号", "小票数", "销售额"], bold)
        for row, (day, code, receipts, amount) in enumerate(takings, 3):
            typed = [code, f" {code} ", code.translate(full_width), code, f"{code}\u3000", code.lower(), code]
            sheet.write(row, 0, day, dated)
            sheet.write_row(row, 1, [typed[row % 7], receipts])
            if row % 4:
                sheet.write_number(row, 3, float(amount), money)
            else:
                sheet.write_string(row, 3, f"{amount:,}")
        last = len(takings) + 3
        sheet.write(last, 0, "合计", bold)
        sheet.write_formula(last, 2, f"=SUM(C4:C{last})", bold, sum(till.receipts for till in takings))
        sheet.write_formula(last, 3, f"=SUM(D4:D{last})", money, float(sum(till.amount for till in takings)))
    return file.getvalue()


class Summary(NamedTuple):
    day: date
    store_code: str
    store_name: str
    till_amount: Decimal
    online_orders: int
    online_amount: Decimal
    total_amount: Decimal


def daily_summary(month=MONTH):
    """For each day and store, in that order: its till, and its online orders that are paid or shipped."""
    amounts, online = defaultdict(Decimal), defaultdict(list)
    for order, _, _, quantity, price in rows(month)["order_items"]:
        amounts[order] += quantity * price
    for order, store, _, status, _, _, at, _ in rows(month)["orders"]:
        if status in ("paid", "shipped"):
            online[at.date(), store].append(amounts[order])
    stores, summary = {store.code: store for store in STORES}, []
    for day, code, _, till in tills(month):
        sold = online[day, stores[code].id]
        amount = sum(sold, Decimal("0.00"))
        summary.append(Summary(day, code, stores[code].name, till, len(sold), amount, till + amount))
    return sorted(summary)
