import json
import traceback
from typing import Literal
from urllib.parse import quote, urlencode

import pytest
from pydantic import SecretStr

from headwater import plugins
from headwater.plugins.guarding import Guard

TOKEN = 'hush/+ "é\\'


class Guarded(plugins.Connection):
    type: Literal["guarded"] = "guarded"
    token: SecretStr


def call(said, *, wraps):
    try:
        raise OSError(said)
    except OSError as error:
        if wraps:
            raise plugins.ConnectionFailed(f"cannot call: {error}") from error
        raise


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize(
    "said", [TOKEN, urlencode({"t": TOKEN}), quote(TOKEN), json.dumps(TOKEN), repr(TOKEN)]
)
def test_neither_a_failure_nor_its_trace_has_a_secret_in_any_spelling(said, wraps):
    guard = Guard("guarded", [Guarded(kind="connection", name="g", token=TOKEN)])

    with pytest.raises(plugins.HeadwaterError, match=r"\*\*\*") as failure, guard():
        call(said, wraps=wraps)

    trace = "".join(traceback.format_exception(failure.value))
    assert "hush" not in trace
    assert ", in call\n" in trace
