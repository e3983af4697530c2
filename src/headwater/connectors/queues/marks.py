"""A queue's mark says which rows it has had, also after a restore has given its offsets to other rows.

Each restore starts a new *branch*. A mark reads `BRANCH:END,BRANCH:END/TIP`: each branch with the offset at
which it ends, and then what tells the last entry from any other.
"""

from collections.abc import Mapping


def mark_of(branches: Mapping[str, int], tip: str) -> str:
    return ",".join(f"{branch}:{end}" for branch, end in branches.items()) + f"/{tip}"


def tip_of(mark: str) -> str:
    return mark.rpartition("/")[2]


def _branches(mark: str) -> dict[str, int]:
    listed = (own.partition(":") for own in mark.rpartition("/")[0].split(",") if own)
    return {branch: int(end) for branch, _, end in listed}


def alike_until(read: str, now: str) -> int:
    """The offset up to which the queue, as it is now, has just the rows that were read.

    Its last branch proves nothing: the store may have been set back by other means than a restore.
    """
    theirs, ended = _branches(read), list(_branches(now).items())[:-1]
    return max((min(end, theirs[branch]) for branch, end in ended if branch in theirs), default=0)
