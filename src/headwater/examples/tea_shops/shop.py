"""Plays a chain of tea shops: the database of its online shop, and the monthly report of its tills.

    python shop.py 2025-09-30           trades until the end of that day
    python shop.py 2025-09-30 --typo    the same, but one store's code is mistyped in that day's report

It writes `shop.db` and `reports/` beside itself. A day's figures follow from its date.
"""

import argparse
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import xlsxwriter

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS stores (id INTEGER PRIMARY KEY, code TEXT NOT NULL UNIQUE, name TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS teas (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price DECIMAL(8, 2) NOT NULL);
CREATE TABLE IF NOT EXISTS orders (
  id INTEGER PRIMARY KEY,
  ordered_on DATE NOT NULL,
  store_id INTEGER NOT NULL REFERENCES stores,
  tea_id INTEGER NOT NULL REFERENCES teas,
  status TEXT NOT NULL,
  amount DECIMAL(8, 2) NOT NULL
);
"""
STORES = [(1, "SG01", "Chinatown"), (2, "SG02", "Orchard"), (3, "SG03", "Katong"), (4, "SG04", "Jurong")]
TEAS = [(1, "Longjing 龙井", 28.5), (2, "Tieguanyin 铁观音", 19.75), (3, "Pu'er 普洱", 42.0)]
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def trade(folder: Path, until: date, *, typo: bool = False) -> None:
    """A new shop opens on the first of the month before. One that is further on keeps its later days."""
    with closing(sqlite3.connect(folder / "shop.db")) as shop, shop:
        shop.executescript(SCHEMA)
        shop.executemany("INSERT OR IGNORE INTO stores (id, code, name) VALUES (?, ?, ?)", STORES)
        shop.executemany("INSERT OR IGNORE INTO teas (id, name, price) VALUES (?, ?, ?)", TEAS)
        (latest,) = shop.execute("SELECT max(ordered_on) FROM orders").fetchone()
        opening = (until.replace(day=1) - timedelta(days=1)).replace(day=1)
        first = date.fromisoformat(latest) + timedelta(days=1) if latest else opening
        new = _days(first, until)
        shop.executemany(
            "INSERT INTO orders (ordered_on, store_id, tea_id, status, amount) VALUES (?, ?, ?, ?, ?)",
            (order for day in new for order in _orders(day)),
        )
        traded = _days(min(first, until).replace(day=1), max(first - timedelta(days=1), until))
        for month in {day.replace(day=1) for day in [*new, until]}:
            days = [day for day in traded if day.replace(day=1) == month]
            _save_report(folder / "reports" / f"tills_{month:%Y-%m}.xlsx", days, until if typo else None)


def _days(first: date, last: date) -> list[date]:
    return [first + timedelta(days=n) for n in range((last - first).days + 1)]


def _orders(day: date) -> Iterator[tuple[str, int, int, str, float]]:
    chance = random.Random(f"orders {day}")
    for _ in range(chance.randint(8, 16)):
        (store, _, _), (tea, _, price) = chance.choice(STORES), chance.choice(TEAS)
        status = chance.choices(["paid", "cancelled"], [6, 1])[0]
        yield day.isoformat(), store, tea, status, price * chance.randint(1, 4)


def tills(day: date) -> list[tuple[str, int, float]]:
    """Each store's code, receipts and takings."""
    chance = random.Random(f"tills {day}")
    return [(code, chance.randint(40, 160), chance.randrange(60_000, 240_000) / 100) for _, code, _ in STORES]


def _save_report(path: Path, days: list[date], mistyped: date | None) -> None:
    """As people save it: a title above, a total below, codes typed anyhow, and some amounts as text."""
    rows = [(day, *till) for day in days for till in tills(day)]
    path.parent.mkdir(exist_ok=True)
    with xlsxwriter.Workbook(unfinished := path.with_suffix(".tmp")) as book:
        sheet = book.add_worksheet("Tills")
        bold, money = book.add_format({"bold": True}), book.add_format({"num_format": "#,##0.00"})
        dated = book.add_format({"num_format": "d mmm yyyy"})
        sheet.set_column("A:D", 14)
        sheet.merge_range("A1:D1", f"Takings of the tills, {days[0]:%Y-%m}", bold)
        sheet.write_row("A3", ["Date", "Store", "Receipts", "Takings"], bold)
        for row, (day, code, receipts, takings) in enumerate(rows, 3):
            typed = [code, f" {code} ", code.lower(), code, code.translate(_FULL_WIDTH)][row % 5]
            sheet.write(row, 0, day, dated)
            sheet.write_row(row, 1, ["SG30" if (day, code) == (mistyped, "SG03") else typed, receipts])
            sheet.write(row, 3, takings if row % 3 else f"{takings:,.2f}", money)
        totals = sum(row[2] for row in rows), round(sum(row[3] for row in rows), 2)
        sheet.write_row(len(rows) + 3, 0, ["Total", None, *totals], bold)
    unfinished.replace(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("day", type=date.fromisoformat)
    parser.add_argument("--typo", action="store_true")
    asked = parser.parse_args()
    trade(Path(__file__).parent, asked.day, typo=asked.typo)
