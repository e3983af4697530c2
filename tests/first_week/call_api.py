"""A caller's script, with nothing of Headwater's: prints the summary's rows as CSV, a page at a time.

python call_api.py http://localhost:8420/ 2025-09-01 2025-09-30
"""

import csv
import itertools
import json
import os
import sys
from urllib.parse import urlencode
from urllib.request import Request, urlopen

PAGE = 50


def rows(server, first, last):
    headers = {"Authorization": f"AppCode {os.environ['DASHBOARD_CODE']}"}
    for number in itertools.count(1):
        query = urlencode({"from": first, "to": last, "pageNum": number, "pageSize": PAGE})
        with urlopen(Request(f"{server}service/dashboard/sales/daily?{query}", headers=headers)) as reply:
            page = json.load(reply, parse_float=str)["output"]
        yield from page
        if len(page) < PAGE:
            return


if __name__ == "__main__":
    csv.writer(sys.stdout).writerows(row.values() for row in rows(*sys.argv[1:]))
