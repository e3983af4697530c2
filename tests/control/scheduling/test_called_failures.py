from headwater.control.runs import queueing, retrying


def test_a_called_run_that_failed_is_resolved_by_a_retry_of_its_caller(site):
    site.task("child")
    site.apply("{kind: workflow, name: parent, steps: [{name: calls, type: call, workflow: child}]}")
    site.breaks("child")
    failed = site(queueing.start_run, "parent")
    assert {run.name for run in site.work().runs(unresolved=True)} == {"parent", "child"}
    site.breaks()

    site(retrying.retry_run, failed.run_id)

    assert site.work().runs(unresolved=True) == []
