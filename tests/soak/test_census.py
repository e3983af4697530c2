"""The soak knows the installation's processes from all others, also once their parent is gone."""

import subprocess
from types import SimpleNamespace

from benchmarks.soak.census import Census


def test_an_orphan_is_still_counted_and_a_stranger_never_is():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(["sh", "-c", "sleep 60 & echo $!; read _"], **pipes) as parent,
        subprocess.Popen(["cat"], **pipes) as stranger,
    ):
        census, child = (
            Census([SimpleNamespace(name="worker", process=parent)]),
            int(parent.stdout.readline()),
        )
        try:
            census.take()
            assert (list(map(str, census.living())), census.strays) == (
                [f"worker {parent.pid}", f"helper {child}"],
                {},
            )

            parent.kill()
            parent.wait()
            census.take()

            assert list(map(str, census.living())) == list(census.strays) == [f"helper {child}"]
        finally:
            census.kill_all()
        assert stranger.poll() is None
