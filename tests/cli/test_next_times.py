import pytest

import headwater

DEFINITIONS = """
{kind: workflow, name: day, steps: [{name: nothing, type: noop}]}
---
{kind: schedule, name: evenings, tasks: [day], at: "23:00", timezone: Asia/Shanghai}
"""


@pytest.mark.long
def test_a_schedules_next_time_is_in_its_own_zone(command, file):
    headwater.apply(file("all.yaml", DEFINITIONS), deploy=True)

    for words in (["list"], ["show", "evenings"]):
        assert " 23:00:00 Asia/Shanghai" in command("schedule", *words, TZ="Europe/Berlin").stdout
