"""APIs and apps in the lineage graph, and what their authors are told before they publish."""

import json
import shutil
import uuid
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from headwater.cli.app import app as cli
from headwater.control import demo
from headwater.control.apis import examining
from headwater.control.demo import EXAMPLE
from headwater.control.graph import outlining
from headwater.control.graph.guarding import compare_folders
from headwater.lineage.events.accounts import account_of, facts_in
from headwater.lineage.events.edges import stated_lineage
from headwater.lineage.events.model import OpenLineageEvent
from headwater.lineage.model import Edge, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.openlineage import Job, run_event
from tests.apis.rig import Rig, running_service
from tests.graph.rig import Rig as Graph
from tests.graph.rig import drawn
from tests.openlineage_schema import validate_event

pytestmark = pytest.mark.usefixtures("outlines_here")
SERVICE = EXAMPLE.with_name("service")
INTAKE = {
    "kind": "api",
    "name": "intake",
    "path": "intake",
    "receive": {
        "fields": {"id": {"type": "integer"}, "email": {"type": "text"}},
        "target": {"connection": "db", "table": "people"},
    },
}


def app(name, *apis):
    return {"kind": "app", "name": name, "auth": {"type": "none"}, "apis": list(apis)}


def task(name, sql):
    steps = [{"name": "load", "type": "sql", "connection": "db", "sql": sql}]
    return {"kind": "workflow", "name": name, "steps": steps}


class Shop(Rig):
    """No service runs. The connection `db` has the tables `people`, `orders` and `mailing`."""

    def __init__(self, admin):
        self.admin, self._granted = admin, []

    def draft(self, document):
        self.admin("POST /apply", definitions=[{"document": document}])

    def warnings(self, document, caller=None):
        return (caller or self.admin)("POST /apis/warnings", definition={"document": document})["warnings"]

    def tag(self, place, tag="personal"):
        self.admin("PUT /lineage/tag", tag=tag, table=place)

    def impact(self, place, caller=None, **options):
        found = (caller or self.admin)("GET /lineage/impact", table=place, **options)
        columns = {f"{own['table']}.{own['column']}": " ".join(own["subtypes"]) for own in found["columns"]}
        return columns, [f"{own['kind']}/{own['name']}" for own in found["resources"]]

    def parts(self, ref, caller=None):
        ask = caller or self.admin
        return [
            ask(f"GET /lineage/parts/{own['id']}")
            for own in ask("GET /lineage/graph", task=ref, upstream=0, downstream=0)["parts"]
        ]

    def edges(self, ref):
        return drawn(Graph().picture(task=ref, upstream=0, downstream=0))


@pytest.fixture
def shop(admin, sqlite):
    sqlite.execute(
        """CREATE TABLE people (id int PRIMARY KEY, email text, city text);
           CREATE TABLE orders (id int, person int, fee int); CREATE TABLE mailing (address text)"""
    )
    (made := Shop(admin)).connect(sqlite)
    return made


def breaks(found):
    return [f"{own['task']['kind']}/{own['task']['name']} {own['use']} {own['table']}.{own['column']}" for own in found["breaks"]]  # fmt: skip


def test_impact_names_the_fields_the_api_and_the_app_of_the_example(sqlite, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", sqlite.url)
    monkeypatch.setenv("REPORTS_APP_CODE", "a-code")
    assert CliRunner().invoke(cli, ["apply", str(EXAMPLE), str(SERVICE), "--deploy"]).exit_code == 0

    for place, role in (("raw_orders.fee", "DIRECT"), ("customers.tier", "INDIRECT")):
        found = json.loads(CliRunner().invoke(cli, ["impact", place, "--json"]).stdout)

        assert {"table": "orders_by_tier", "column": "net_amount", "role": role} in found["columns"]
        assert [f"{own['kind']}/{own['name']}" for own in found["resources"]] == [
            "api/orders_by_tier",
            "app/reports",
            "workflow/summarise_orders",
        ]
        assert "uncertain" not in found


def test_each_clause_of_a_query_gives_its_role_and_a_mask_is_marked(shop):
    shop.serve(
        "spend",
        """SELECT p.email, sum(o.fee), count(*) AS n
           FROM people p JOIN orders o ON o.person = p.id
           WHERE 1 = 1 [[AND p.city IN (${cities})]]
           GROUP BY p.email ORDER BY max(o.id)""",
        parameters={"cities": {"type": "text", "many": True, "required": False}},
        fields={"EMAIL": {"name": "mail", "mask": {"keep_first": 1}}},
    )

    assert shop.edges("api:spend") == {
        "people.email > spend.mail TRANSFORMATION",
        "orders.fee > spend.sum(o.fee) AGGREGATION",
        "orders.person > spend.(rows) JOIN",
        "people.id > spend.(rows) JOIN",
        "people.city > spend.(rows) FILTER",
        "people.email > spend.(rows) GROUP_BY",
        "orders.id > spend.(rows) SORT",
    }
    (part,) = shop.parts("api:spend")
    assert (part["part"]["status"], part["task"]["status"], part["task"]["last_run_at"]) == (
        "COMPLETE",
        None,
        None,
    )
    assert [(own["target_column"], own["expression"]) for own in part["edges"] if own["masking"]] == [
        ("mail", "mask(email, keep_first=1, keep_last=0)")
    ]
    (condition,) = (own for own in part["edges"] if own["subtype"] == "FILTER")
    assert "p.city IN ('${cities}')" in condition["expression"]
    assert "[[AND p.city" in part["sql"].splitlines()[condition["line"] - 1]


def test_a_table_gives_its_fields_and_is_told_from_an_api_of_its_name(shop):
    source = {
        "table": "People",
        "columns": ["ID", "email"],
        "filters": [{"column": "City", "value": "${city}"}],
        "order": [{"column": "email"}],
    }
    shop.serve("people", source, parameters={"city": {"type": "text", "required": False}})

    assert shop.impact("people.email") == (
        {"api/people.email": "IDENTITY SORT", "api/people.id": "SORT"},
        ["api/people", "app/open"],
    )
    assert shop.impact("people.city")[0] == {"api/people.email": "FILTER", "api/people.id": "FILTER"}
    assert shop.impact("api/people.id") == ({}, ["app/open"])


@pytest.mark.long
def test_the_fields_have_the_names_of_a_reply_on_each_database(rig, database):
    database.execute("CREATE TABLE items (id INT, price INT); INSERT INTO items VALUES (1, 2)")
    rig.connect(database)
    rig.serve("items", "SELECT i.*, price + 1 FROM items i WHERE id > ${least}", parameters={"least": {"type": "integer"}})  # fmt: skip

    table = rig.admin("GET /lineage/table", table="api/items")
    assert [own["name"] for own in table["columns"]] == list(rig.rows("items", least=0)[0])
    assert rig.admin("GET /lineage/problems")["items"] == []


def test_a_star_is_partial_until_its_table_is_known_and_then_follows_it(shop, sqlite):
    shop.serve("all", "SELECT * FROM later", fields={"secret": {"mask": {}}})
    (problem,) = shop.admin("GET /lineage/problems")["items"]
    assert (problem["task"]["name"], problem["part"]["status"]) == ("all", "PARTIAL")
    assert "there is no such table" in problem["issues"][0]["message"]

    shop.apply(task("making", "CREATE TABLE later AS SELECT id, email AS secret FROM people"))
    assert shop.admin("GET /lineage/problems")["items"] == []
    assert shop.impact("people.email") == (
        {"later.secret": "IDENTITY", "all.secret": "TRANSFORMATION"},
        ["api/all", "app/open", "workflow/making"],
    )

    sqlite.execute("CREATE TABLE later (id int, secret text, added text)")
    shop.admin("POST /lineage/views")
    assert shop.impact("later.added") == ({"all.added": "IDENTITY"}, ["api/all", "app/open"])


@pytest.mark.long
def test_a_query_that_cannot_be_read_is_listed_with_its_reason(shop):
    shop.serve("odd", "SELECT FROM WHERE (")

    (problem,) = shop.admin("GET /lineage/problems")["items"]
    assert (problem["task"]["name"], problem["part"]["status"]) == ("odd", "UNAVAILABLE")
    assert problem["issues"][0]["line"] == 1


def test_a_receiving_api_is_the_source_of_its_target(shop):
    shop.apply(INTAKE, app("partner", "intake"))

    assert shop.impact("people.email", upstream=True) == (
        {"intake.email": "IDENTITY", "partner.intake": "IDENTITY"},
        ["api/intake", "app/partner"],
    )
    assert breaks(shop.admin("POST /connections/db/table/impact", table="people")) == [
        "api/intake writes people.*",
        "app/partner writes intake.*",
    ]
    shop.draft(fewer := INTAKE | {"receive": INTAKE["receive"] | {"fields": {"id": {"type": "integer"}}}})
    assert breaks(shop.admin("GET /resources/intake/impact")) == ["app/partner writes intake.email"]
    assert shop.warnings(fewer) == ['app/partner would lose the field "email"']


@pytest.mark.long
def test_a_tag_goes_through_a_queue_even_after_a_rename(shop):
    queued = INTAKE | {"receive": INTAKE["receive"] | {"target": {"connection": "inbox", "table": "signups"}}}
    ends = {
        "source": {"connection": "inbox", "table": "signups"},
        "target": {"connection": "db", "table": "people"},
    }
    draining = {"kind": "workflow", "name": "draining", "steps": [{"name": "load", "type": "copy", **ends}]}
    shop.apply({"kind": "connection", "name": "inbox", "type": "queue"}, queued, draining)
    shop.tag("signups.email")
    shop.admin("POST /resources/inbox/rename", name="box")

    assert shop.impact("intake.email")[0] == {"signups.email": "IDENTITY", "people.email": "IDENTITY"}
    assert shop.admin("GET /lineage/table", table="signups")["instance"] == "queue://box"
    assert shop.admin("GET /lineage/problems")["items"] == []
    assert '"personal" from signups.email;' in shop.warnings(shop.api("mails", {"table": "people"}))[0]


def test_the_graph_follows_the_life_of_an_api_and_its_app(shop):
    shop.serve("mails", "SELECT email FROM people")
    shop.apply(task("keeping", "INSERT INTO mailing SELECT city FROM people WHERE 0"))
    first = ({"mails.email": "IDENTITY"}, ["api/mails", "app/open"])
    assert shop.impact("people.email") == first

    shop.apply(shop.api("mails", "SELECT email AS mail FROM people"))
    assert shop.impact("people.email") == ({"mails.mail": "IDENTITY"}, first[1])
    shop.admin("POST /resources/mails/rollback")
    assert shop.impact("people.email") == first

    shop.tag("mails.email", "public")
    shop.admin("POST /resources/mails/rename", name="post")
    shop.admin("POST /resources/open/rename", name="shut")
    renamed = ({"post.email": "IDENTITY"}, ["api/post", "app/shut"])
    assert shop.impact("people.email") == renamed
    assert shop.admin("GET /lineage/table", table="post")["columns"][0]["tags"] == ["public"]
    shop.admin("POST /lineage/rebuild")
    assert shop.impact("people.email") == renamed
    assert Graph().tables() == {"people", "mailing", "post"}

    shop.admin("POST /resources/post/offline", force=True)
    assert (shop.impact("people.email"), Graph().tables()) == (({}, []), {"people", "mailing"})
    shop.admin("POST /resources/post/deploy", version=1)
    assert shop.impact("people.email") == renamed
    shop.apply(app("shut"), app("other", "post"))
    assert shop.impact("people.email")[1] == ["api/post", "app/other"]
    shop.admin("POST /bin", refs=["post"], force=True)
    assert shop.admin("GET /lineage/summary")["tasks"] == 1


def test_a_grant_leaves_the_graph_when_it_expires(shop, monkeypatch):
    grants = {"gone": "2001-01-01", "brief": "2999-01-01", "longer": "2999-02-01"}
    shop.apply(shop.api("mails", "SELECT email FROM people"))
    shop.apply(*(app(name, {"api": "mails", "expires": day}) for name, day in grants.items()))
    assert shop.impact("people.email")[1] == ["api/mails", "app/brief", "app/longer"]

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2999, 1, 2, tzinfo=zone)

    for module in ("control.graph.entries", "store.graph.queue"):
        monkeypatch.setattr(f"headwater.{module}.datetime", Later)

    assert shop.impact("people.email")[1] == ["api/mails", "app/longer"]


def test_who_may_not_view_an_api_or_an_app_sees_nothing_of_it(shop):
    shop.apply(shop.api("mails", "SELECT email AS hush FROM people"), folder="Apis")
    shop.apply(app("reports", "mails"), folder="Apps")
    shop.apply(task("mailer", "INSERT INTO mailing SELECT email FROM people"), folder="Tasks")
    tess, abe = shop.admin.user("tess", view="/Tasks"), shop.admin.user("abe", view=["/Tasks", "/Apps"])

    found = tess("GET /lineage/impact", table="people.email")
    assert (found["hidden_tables"], found["hidden_resources"]) == (1, 2)
    assert shop.impact("people.email", tess) == ({"mailing.address": "IDENTITY"}, ["workflow/mailer"])
    assert shop.impact("people.email", abe)[1] == ["app/reports", "workflow/mailer"]
    shop.admin.grant("abe", "db", "view")
    dropping = abe("POST /connections/db/table/impact", table="people")
    assert (breaks(dropping)[0], dropping["hidden_breaks"]) == ("app/reports reads mails.*", 1)
    seen = [
        dropping,
        shop.parts("app:reports", abe),
        abe("GET /lineage/summary"),
        abe("GET /lineage/search", text="hus"),
        abe("GET /lineage/graph", table="people", downstream=5),
        abe("GET /resources/reports/lineage"),
    ]
    assert "hush" not in json.dumps(seen)
    assert "hush" in json.dumps(shop.parts("app:reports"))
    assert "hush" in json.dumps(shop.admin("GET /resources/reports/lineage"))


def test_a_change_upstream_or_of_the_api_names_what_would_break(shop):
    shop.apply(task("mailer", "INSERT INTO orders (id, fee) SELECT id, 1 FROM people"))
    shop.serve("fees", "SELECT id, fee FROM orders")
    shop.apply(shop.api("ids", "SELECT id FROM orders"), app("counter", "ids"))

    shop.draft(task("mailer", "INSERT INTO orders (id) SELECT id FROM people"))
    assert breaks(shop.admin("GET /resources/mailer/impact")) == [
        "api/fees reads orders.fee",
        "app/open reads fees.*",
    ]

    shop.draft(renaming := shop.api("fees", "SELECT id, fee FROM orders", fields={"fee": {"name": "charge"}}))
    assert breaks(shop.admin("GET /resources/fees/impact")) == ["app/open reads fees.fee"]
    assert shop.warnings(renaming) == ['app/open would lose the field "fee"']
    assert shop.apply(renaming, app("open"))[0]["warnings"] == []


@pytest.mark.parametrize(
    ("file", "old", "new", "broken"),
    [
        (
            "orders/workflow.yaml",
            "[order_id, tier, net_amount]",
            "[order_id, tier]",
            ["orders_by_tier order_detail.net_amount", "reports orders_by_tier.*"],
        ),
        ("service/api.yaml", "id, net_amount FROM", "id FROM", ["reports orders_by_tier.net_amount"]),
        pytest.param("service/api.yaml", "apis: [orders_by_tier]", "apis: []", [], marks=pytest.mark.long),
        pytest.param(
            "service/api.yaml",
            "name: orders_by_tier",
            "name: by_tier",
            [f"reports orders_by_tier.{name}" for name in ("*", "net_amount", "order_id")],
            marks=pytest.mark.long,
        ),
    ],
)
def test_two_folders_are_compared_with_no_server_and_no_secret(tmp_path, file, old, new, broken):
    for side in ("base", "head"):
        for example in (EXAMPLE, SERVICE):
            shutil.copytree(example, tmp_path / side / example.name)
    (changed := tmp_path / "head" / file).write_text(changed.read_text().replace(old, new))

    found = compare_folders(tmp_path / "base", tmp_path / "head", None, ())

    assert [f"{own.task.name} {own.table.rpartition('/')[2]}.{own.column}" for own in found.breaks] == broken


def test_publishing_a_tagged_column_gives_a_warning(shop):
    shop.apply(task("mailer", "INSERT INTO mailing SELECT lower(email) FROM people"))
    shop.tag("people.email")
    own = shop.api("own", "SELECT id, email FROM people", fields={"email": {"name": "mail", "mask": {}}})
    inherited = shop.api("inherited", {"table": "mailing"})
    filtered = shop.api("filtered", "SELECT id FROM people WHERE email LIKE '%.org'")
    copying = task("copying", "CREATE TABLE copied AS SELECT address AS a FROM mailing")
    coming = shop.api("coming", "SELECT a FROM copied")

    applied = {own["name"]: own["warnings"] for own in shop.apply(own, inherited, filtered, copying, coming)}

    assert applied["own"] == [
        'the field "mail" carries people.email, which has the tag "personal"; it is masked'
    ]
    assert (
        applied["inherited"]
        == shop.warnings(inherited)
        == [
            'the field "address" carries mailing.address, which has the tag "personal" from people.email; it is not masked'
        ]
    )
    assert applied["filtered"] == []
    assert applied["coming"][1].startswith(
        'the field "a" carries copied.a, which has the tag "personal" from'
    )
    assert shop.admin("GET /lineage/table", table="own")["columns"][1]["inherited"] == ["personal"]

    vera = shop.admin.user("vera", view="db")
    assert '"personal" from a table that you may not view;' in shop.warnings(inherited, vera)[0]


@pytest.mark.long
def test_a_table_that_is_known_only_by_its_tags_gives_warnings_too(shop, sqlite):
    shop.apply(task("mailer", "INSERT INTO mailing SELECT email FROM people WHERE city = 'Oslo'"))
    for column in ("email", "city"):
        shop.tag(f"people.{column}")
    shop.admin("POST /resources/mailer/offline")
    sqlite.execute("DROP TABLE people")

    failing, *tagged, doubt = shop.warnings(
        shop.api("all", {"table": "people"}, fields={"email": {"mask": {}}})
    )

    assert failing.startswith("its calls would fail now: ")
    assert sorted(tagged) == [
        'the field "city" carries people.city, which has the tag "personal"; it is not masked',
        'the field "email" carries people.email, which has the tag "personal"; it is masked',
    ]
    assert doubt.startswith("its fields may carry tagged columns, since not all of it can be traced: ")


def test_apply_traces_all_its_apis_at_once_and_none_without_a_tag(shop, monkeypatch):
    shop.serve("mails", "SELECT email FROM people")
    shop.impact("people.email")
    children, in_child = [], outlining.in_child
    monkeypatch.setattr(outlining, "in_child", lambda *a, **k: children.append(a) or in_child(*a, **k))
    many = [shop.api(f"mails{n}", "SELECT email FROM people") for n in range(4)]

    assert ([own["warnings"] for own in shop.apply(*many)], children) == ([[]] * 4, [])

    shop.tag("people.email")
    children.clear()
    assert [len(own["warnings"]) for own in shop.apply(*many)] == [1] * 4
    assert len(children) == 1


@pytest.mark.long
def test_the_commands_print_the_warnings(shop, file):
    def command(*words):
        return CliRunner().invoke(cli, list(map(str, words)))

    shop.serve("mails", "SELECT id FROM people")
    shop.tag("people.email")
    mails = file("mails.yaml", json.dumps(shop.api("mails", "SELECT email FROM people")))
    tagged = 'warning: api/mails: the field "email" carries people.email, which has the tag "personal"; it is not masked\n'
    both = f'warning: api/mails: app/open would lose the field "id"\n{tagged}'

    assert command("apply", mails).stderr == ""
    for verb in ("validate", "publish", "deploy"):
        result = command("resources", verb, "mails")
        assert (result.exit_code, result.stderr) == (0, both)
    assert command("apply", mails, "--deploy").stderr == tagged

    shop.draft(shop.api("later", "SELECT id FROM later"))
    assert "warning: api/later: its calls would fail now: " in command("resources", "publish", "later").stderr


@pytest.mark.long
def test_an_old_version_that_no_longer_fits_its_table_is_deployed_with_a_warning(shop, sqlite):
    shop.serve("all", {"table": "people"}, fields={"city": {"mask": {}}})
    sqlite.execute("ALTER TABLE people DROP COLUMN city")

    (warning,) = shop.admin("POST /resources/all/deploy", version=1)["warnings"]
    assert warning.startswith('its calls would fail now: the source gives no column "city"')


def test_what_publishing_refuses_is_no_warning(shop):
    for api in (
        shop.api("bad", "SELECT ${undeclared}"),
        shop.api("bad", "DELETE FROM people"),
        shop.api("bad", {"connection": "none", "query": "SELECT 1"}),
    ):
        assert shop.warnings(api) == []
        assert shop.admin.refused("POST /apply", definitions=[{"document": api}], deploy=True)


def test_examining_reaches_no_connection_that_its_author_could_not_use(shop, sqlite, monkeypatch):
    shop.serve("mails", "SELECT email FROM people")
    shop.tag("people.email")
    ed = shop.admin.user("ed", edit="/")
    monkeypatch.setattr(examining, "planned", lambda *_: pytest.fail("a database was asked"))
    monkeypatch.setattr(outlining, "in_child", lambda *_, **__: pytest.fail("a database was asked"))
    api = shop.api("mine", "SELECT email FROM people")

    assert shop.warnings(api, ed) == []
    for beside in ([], [{"kind": "connection", "name": "db", "url": sqlite.url}]):
        definitions = [{"document": own} for own in (*beside, api)]
        assert ed.refused("POST /apply", definitions=definitions, deploy=True).startswith(
            ("forbidden", "invalid")
        )


def test_masking_is_stored_and_exchanged_as_openlineage_has_it():
    edge = Edge("out", "mail", "people", "email", Role.DIRECT, Subtype.TRANSFORMATION, masking=True)
    lineage = Lineage(Status.COMPLETE, (TableEdge("people", "out"),), (edge,))
    assert Lineage.from_json(lineage.to_json()) == lineage

    event = run_event("START", datetime.now(UTC), Job("here", "job", str(uuid.uuid4())), lineage=lineage)
    validate_event(event)
    (source,) = event["outputs"][0]["facets"]["columnLineage"]["fields"]["mail"]["inputFields"]
    assert source["transformations"][0]["masking"] is True
    heard = stated_lineage(facts_in(account_of(OpenLineageEvent.model_validate(event))))
    assert [own.masking for own in heard.lineage.columns] == [True]


@pytest.mark.long
def test_the_demo_serves_the_example_with_a_code_of_its_own(home, monkeypatch):
    with demo.demo_workspace() as workspace:
        code = demo.app_code(workspace)
    monkeypatch.setenv("HEADWATER_HOME", str(home / "demo"))

    with running_service() as url, Rig(None, url).http as http:
        reply = http.get("reports/orders/by-tier?tier=silver", headers={"Authorization": f"AppCode {code}"})

    assert reply.json()["output"] == [{"order_id": 4, "net_amount": 305}]
