"""A check is run, scheduled, called and retried like any task, and its verdicts count as they should."""

import json

import pytest

import headwater
from headwater.control.alerts.courier import deliver_now
from headwater.control.lifecycle import drafts
from headwater.control.quality import checking, listing, results
from headwater.control.runs import retention, retrying, trends
from headwater.control.runs.requests import find_task
from headwater.control.runs.running import Attempts
from headwater.control.runs.task import RunRequest, stop_by
from headwater.control.scheduling import backfills
from headwater.errors import DefinitionError
from headwater.store.check_results import Tally
from tests.quality.checking import AT_MOST_100, SOME_ROWS, check, steps, table

RETRIES = {"retries": 1, "retry_delay": "0s"}
GONE = {"type": "not_null", "column": "gone"}
NOTE = (
    "{name: publish, type: sql, connection: db, after: [gate], sql: \"INSERT INTO notes VALUES ('a', 'b')\"}"
)


def test_a_check_that_does_not_pass_is_a_failure_that_is_not_retried(either_shop):
    (shop := either_shop).apply(check(table(SOME_ROWS, AT_MOST_100), control=RETRIES))

    failed = shop.run()

    assert (failed.status, failed.retried_by, steps(failed)) == ("NOT_PASS", None, {"orders": "NOT_PASS"})
    assert "table orders, rule range amount: " in failed.error
    assert shop.verdicts(failed) == {
        "orders: row_count": ("PASS", "3"),
        "orders: range amount": ("NOT_PASS", "1"),
    }
    assert [run.run_id for run in shop(trends.show_trends).failures] == [failed.run_id]
    assert [own.last.tally for own in shop(listing.list_checks, status=failed.status).items] == [
        Tally(tables=1, failed_tables=1, rules=2, warned_rules=0, failed_rules=1, broken_rules=0)
    ]

    shop.mend()
    shop(retrying.retry_run, failed.run_id, from_failed_step=True)

    assert [run.status for run in shop.site.work().runs()] == ["NOT_PASS", "PASS"]
    assert shop(trends.show_trends).failures == shop(listing.list_checks, status=failed.status).items == []
    with pytest.raises(DefinitionError, match=r"no step of run \w+ failed"):
        shop(retrying.retry_run, "latest", from_failed_step=True)


def test_an_error_wins_leaves_the_other_results_and_is_retried_with_every_table(shop):
    tables = table(AT_MOST_100), table(SOME_ROWS, of="missing"), table(SOME_ROWS, GONE, name="again")
    shop.apply(check(*tables, table(SOME_ROWS, name="fine"), control=RETRIES))

    shop.run()

    first, second = shop.site.runs()
    assert (first.status, second.status, second.attempt) == ("ERROR", "ERROR", 2)
    assert (
        shop.verdicts(first)
        == shop.verdicts(second)
        == {
            "orders: range amount": ("NOT_PASS", "1"),
            "missing: row_count": ("ERROR", None),
            "again: row_count": ("PASS", "3"),
            "again: not_null gone": ("ERROR", None),
            "fine: row_count": ("PASS", "3"),
        }
    )
    assert shop(results.show_results, first.run_id).tally == Tally(4, 3, 5, 0, 1, 2)
    assert 'table again, rule not_null gone: no column "gone"' in first.error


def test_one_table_is_checked_alone_and_is_not_the_verdict_of_the_check(shop):
    shop.apply(check(table(AT_MOST_100), table(SOME_ROWS)))
    whole, part = shop.run(), shop.run(step="orders (2)")

    assert (part.status, steps(part)) == ("PASS", {"orders": "SKIPPED", "orders (2)": "PASS"})
    assert [own.last.run.run_id for own in shop(listing.list_checks).items] == [whole.run_id]
    with pytest.raises(DefinitionError, match='no table "order". Did you mean "orders"'):
        shop.run(step="order")


@pytest.mark.parametrize(
    ("gate", "rule", "ended", "attempts"),
    [
        ("type: check, check: sound", AT_MOST_100, ["NOT_PASS", "NOT_PASS", "SKIPPED"], 1),
        ("type: call, workflow: sound", AT_MOST_100, ["NOT_PASS", "NOT_PASS", "SKIPPED"], 1),
        ("type: check, check: sound", SOME_ROWS, ["SUCCESS"] * 3, 1),
        ("type: check, check: sound, must_pass: false", AT_MOST_100, ["SUCCESS"] * 3, 1),
        ("type: check, check: sound, must_pass: false", GONE, ["ERROR", "ERROR", "SKIPPED"], 2),
    ],
)
def test_a_step_stops_what_follows(shop, gate, rule, ended, attempts):
    shop.apply(check(table(rule)))
    shop.apply(f"kind: workflow\nname: load\ncontrol: {RETRIES}\nsteps: [{{name: gate, {gate}}}, {NOTE}]")
    shop(drafts.rename, "sound", "renamed")

    run = shop.run("load")

    assert [run.status, *steps(run).values()] == ended
    assert (len(shop.site.runs("load")), len(shop.site.notes())) == (attempts, run.status == "SUCCESS")


def test_a_check_step_runs_nothing_but_a_check(shop, file):
    shop.site.task("other")
    load = "kind: workflow\nname: load\nsteps: [{name: gate, type: check, check: other}]"
    refusal = 'step gate.*"other" is a workflow; a step of type call runs that'

    with pytest.raises(DefinitionError, match=refusal):
        shop.apply(load)
    with pytest.raises(headwater.HeadwaterError, match=refusal):
        headwater.run(file("load.yaml", load))
    assert shop.site.notes() == []


def test_a_check_is_published_only_if_it_fits_its_shared_rules(shop):
    modest = {"type": "shared", "rule": "modest"}
    shop.apply("{kind: check_rule, name: modest, rule: {type: range, max: 100}}")
    listed = check(table(modest | {"column": "amount", "values": [1]}))

    with pytest.raises(DefinitionError, match='shared rule "modest" needs its column'):
        shop.apply(check(table(modest)))
    with pytest.raises(DefinitionError, match="is of type range, which takes no values"):
        shop.apply(listed)
    shop.apply(f"{listed}\n---\n{{kind: check_rule, name: modest, rule: {{type: one_of, values: [2]}}}}")


def test_a_scheduled_check_starts_the_next_group_only_when_it_passes(shop):
    shop.apply(check(table(AT_MOST_100)))
    shop.site.task("publish", "tidy")
    shop.apply("""
        {kind: schedule, name: nightly, tasks: [sound], at: "02:00"}
        ---
        kind: event_schedule
        name: chain
        groups:
          - {name: gate, tasks: [sound]}
          - {name: good, tasks: [publish], after: [gate]}
          - {name: anyway, tasks: [tidy], after: [gate], when: finished}
    """)

    assert shop.site.at("2026-03-02 02:00:01").work().notes() == ["tidy"]
    shop.mend()
    assert sorted(shop.site.at("2026-03-03 02:00:01").work().notes()) == ["publish", "tidy", "tidy"]


@pytest.mark.long
def test_a_backfill_stops_at_a_day_that_does_not_pass(shop):
    shop.apply(check(table(AT_MOST_100, where="id = CAST(substr('${cyctime}', 9, 2) AS int)")))
    backfill = shop(backfills.start_backfill, "sound", "2026-01-01", "2026-01-04")

    shop.site.work()
    stopped = shop(backfills.show_backfill, backfill.id)
    shop.mend()
    shop(backfills.resume_backfill, backfill.id)
    shop.site.work()

    assert (stopped.status, stopped.runs) == ("ERROR", {"PASS": 2, "NOT_PASS": 1})
    assert shop(backfills.show_backfill, backfill.id).status == "SUCCESS"


def test_alerts_tell_of_each_verdict_and_hold_no_row(shop, mailbox):
    def heard():
        deliver_now(shop.site.workspace, shop.run().run_id)
        found, mailbox.mails[:] = list(mailbox.mails), []
        assert not any("private cell" in mail.body() for mail in found)
        return sorted((*mail.to, mail.subject) for mail in found)

    for name in ("owner", "ops"):
        shop.apply(json.dumps({"kind": "channel", "name": name, "to": [f"{name}@x.org"], **mailbox.fields}))
    alerts = [
        {"channels": ["ops"]},
        {"channels": ["owner"], "when": ["not_passed", "warning", "recovery", "deadline"]},
    ]
    control = {"alerts": alerts, "deadline": "1h"}
    known = {"type": "one_of", "column": "buyer", "values": ["ada", "bo"]}

    shop.apply(check(table(known), control=control))
    assert heard() == [("ops@x.org", "sound did not pass"), ("owner@x.org", "sound did not pass")]
    shop.apply(check(table(GONE), control=control))
    assert heard() == [("ops@x.org", "sound failed")]
    shop.apply(check(table(GONE, known), control=control))
    assert heard() == [("ops@x.org", "sound failed"), ("owner@x.org", "sound failed")]
    shop.apply(check(table(known | {"severity": "warn"}), control=control))
    assert heard() == [("owner@x.org", "sound has 1 warning"), ("owner@x.org", "sound has recovered")]

    # The run that passed has met the deadlines of those before it.
    shop.site.at("2026-03-02 02:00").work()
    for run in shop.site.runs():
        deliver_now(shop.site.workspace, run.run_id)
    assert mailbox.mails == []


def test_a_change_is_measured_from_earlier_times_and_not_from_a_draft_or_the_same_time(either_shop):
    def verdict(day, **options):
        return shop.run(parameters={"cyctime": f"2026-01-{day:02}"}, **options).status

    (shop := either_shop).apply(check(table({"type": "change", "name": "steady", "tolerance": 0})))
    assert verdict(10) == "PASS"
    shop.data.execute("DELETE FROM orders WHERE id = 3")

    assert verdict(11, draft=True) == "NOT_PASS"
    assert verdict(12) == "NOT_PASS"
    shop(retrying.retry_run, "latest")
    assert shop.site.work().runs()[-1].status == "NOT_PASS"
    assert verdict(13) == "PASS"
    shop.data.execute("DELETE FROM orders WHERE id = 2")
    assert verdict(9) == "PASS"

    first = shop(listing.rule_history, "sound", "orders", "steady", limit=2)
    rest = shop(listing.rule_history, "sound", "orders", "steady", after=first.next)
    assert [(own.business_time.day, own.value) for own in (*first.items, *rest.items)] == [
        (13, "2"),
        (12, "2"),
        (12, "2"),
        (10, "3"),
        (9, "1"),
    ]


def test_a_run_records_the_version_of_a_shared_rule_and_goes_with_its_results(shop):
    def shared(most):
        shop.apply(f"{{kind: check_rule, name: modest, rule: {{type: range, max: {most}}}}}")
        (rule,) = shop(results.show_results, shop.run().run_id).tables[0].rules
        return rule.name, rule.type, rule.verdict, rule.shared_rule, rule.shared_version

    shop.apply("{kind: check_rule, name: modest, rule: {type: range, max: 100}}")
    shop.apply(check(table({"type": "shared", "rule": "modest", "column": "amount"})))
    shop.apply(check(table(SOME_ROWS), name="other"))

    assert shared(100) == ("modest amount", "range", "NOT_PASS", "modest", 1)
    assert shared(300) == ("modest amount", "range", "PASS", "modest", 2)
    assert [own.resource.name for own in shop(listing.list_checks, rule="modest").items] == ["sound"]

    shop.site.at("2026-04-01 00:00")
    assert shop(retention.prune_runs, 1).runs == 1
    assert [
        own.shared_version for own in shop(listing.rule_history, "sound", "orders", "modest amount").items
    ] == [2]


def test_a_file_has_a_history_of_its_own_and_python_raises_its_verdict(shop, file):
    path = file("check.yaml", check(table({"type": "change"})))
    assert headwater.run(path).status == "PASS"
    shop.data.execute("DELETE FROM orders")

    with pytest.raises(
        headwater.NotPassed, match=r"check\.yaml:1: table orders, rule change count: "
    ) as raised:
        headwater.run(path)

    assert headwater.check_results(raised.value.run_id).tables[0].rules[0].value == "0"


def test_a_stop_is_no_verdict(shop, monkeypatch):
    def stopping(*arguments):
        attempts.halt(stop_by("ada"))
        return evaluate(*arguments)

    shop.apply(check(table(SOME_ROWS), table(SOME_ROWS), control={"parallel_steps": 1}))
    attempts, evaluate = (
        Attempts(shop.site.workspace, RunRequest(*find_task(shop.site.workspace, "sound"))),
        checking.check_table,
    )
    monkeypatch.setattr(checking, "check_table", stopping)

    run = attempts.execute().record

    assert (run.status, steps(run)) == ("INTERRUPT", {"orders": "INTERRUPT", "orders (2)": "SKIPPED"})
    assert shop.verdicts(run) == {}
    assert [own.last for own in shop(listing.list_checks).items] == [None]
