import threading

import pytest

pytestmark = [pytest.mark.servers, pytest.mark.long]


def test_it_plans_in_one_thread_whichever_of_ours_frees_its_objects(planner):
    garbage = [planner.list_of([]) for _ in range(500)]
    threads = planner.java("java.lang.Thread")
    seen = {threads.currentThread().getId()}

    (freeing := threading.Thread(target=garbage.clear)).start()
    seen |= {threads.currentThread().getId() for _ in range(200)}
    freeing.join()
    planner.release_unused()

    assert seen == {threads.currentThread().getId()}
