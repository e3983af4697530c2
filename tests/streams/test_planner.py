import signal
import threading
from contextlib import closing

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.programs import Program, Statement
from headwater.connectors.flink.session import Session, open_session
from headwater.errors import HeadwaterError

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


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("use", [Session.open, lambda session: session.parse(Statement("SELECT 1"))])
def test_a_planner_that_is_killed_is_said_to_be(sent, use):
    with closing(Planner()) as planner, open_session(planner, Program("p", []), Cancellation()) as session:

        def keep_using():
            while True:
                use(session)

        planner._process.process.send_signal(sent)

        with pytest.raises(HeadwaterError, match="Flink's planner has ended: it was killed"):
            keep_using()
