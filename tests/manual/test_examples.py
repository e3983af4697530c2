"""Each page's examples run from its own text, and print what it shows."""

import pytest

from tests.manual.pages import PAGES, blocks, pages_with
from tests.manual.reader import shows

STARTS_FROM = {"docs/guides/alert.md": "webhook", "docs/guides/replicate.md": "shop_in_postgresql"}
"""By page: the fixture that gives it what it says that its reader has."""
WITH_SERVERS = {
    f"docs/guides/{name}.md" for name in ("automate", "publish", "receive", "replicate", "stream")
} | {"docs/tutorial.md", "docs/quick-start.zh-CN.md"}
RUN_ELSEWHERE = {"docs/extending.md"}
WITH_NOTHING_TO_RUN = {"from-finedatalink", "sign-on", "web-app"}
RUN = [page for page in pages_with("console", "python") if page not in RUN_ELSEWHERE]


@pytest.fixture
def webhook(hook, monkeypatch):
    monkeypatch.setenv("HOOK_URL", hook.url)
    monkeypatch.setenv("HOOK_SECRET", hook.fields["secret"])


@pytest.fixture
def shop_in_postgresql(new_database, monkeypatch):
    (shop := new_database("postgresql")).execute(
        "CREATE TABLE orders (id int PRIMARY KEY, status text); INSERT INTO orders VALUES (1, 'new'), (2, 'new')"
    )
    monkeypatch.setenv("SHOP_URL", shop.url)


def marked(page):
    slow = [pytest.mark.servers, pytest.mark.long, pytest.mark.timeout(400)]
    return pytest.param(page, marks=slow if page in WITH_SERVERS else [])


@pytest.mark.parametrize("page", list(map(marked, RUN)))
def test_a_page_prints_what_it_shows(page, reader, request):
    if page in STARTS_FROM:
        request.getfixturevalue(STARTS_FROM[page])

    reader.follow(page)


def test_each_guide_shows_an_example_with_its_output():
    guides = [page for page in PAGES if page.startswith("docs/guides/")]
    without = [
        page
        for page in guides
        if not any(shown for own in blocks(page, "console") for _, shown in own.commands())
    ]

    assert without == [f"docs/guides/{name}.md" for name in sorted(WITH_NOTHING_TO_RUN)]


@pytest.mark.parametrize(
    ("shown", "printed", "is_same"),
    [
        ("Copied 3 rows in 0.4 s; see 5c1f09aa", "Copied 3 rows in 12.0 s; see 12345678\n", True),
        ("Copied 3 rows in 0.4 s", "Copied 4 rows in 0.4 s\n", False),
        ("id  at\n1   2026-…", "id     at\n1      2026-01-31\n", True),
        ("a\n…\nd", "a\nb\nc\nd\n", True),
        ("a\nd", "a\nb\nd\n", False),
        ("a …", "a b\nc\n", False),
        ("", "warning: late\n", False),
        ("20260131", "20260201", False),
        ("1.5", "125", False),
    ],
)
def test_only_ids_seconds_spaces_and_what_is_left_out_may_differ(shown, printed, is_same):
    assert shows(shown, printed) == is_same


@pytest.mark.parametrize(
    ("session", "message"),
    [
        ("$ cat a.csv\nid\n2", "It exits with 0, after:\nid\n1"),
        ("$ headwater copy b.csv c.csv\n…", "It exits with 1"),
        ("$ cat a.csv    # exits with 1\n…", "It exits with 0"),
    ],
)
def test_a_page_that_shows_something_else_fails(reader, file, session, message):
    page = file("page.md", f"Save `a.csv`:\n\n```csv\nid\n1\n```\n\n```console\n{session}\n```\n")

    with pytest.raises(AssertionError, match=message):
        reader.follow(page)
