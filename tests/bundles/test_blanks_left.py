"""A secret that an export has left out, and nobody has written in."""

import pytest

from headwater.control.lifecycle import releases
from headwater.errors import DefinitionError


def test_it_is_not_deployed_by_hand_either(test, prod):
    parameter = "{kind: parameter, name: api_token, value: %s}"
    test.apply(parameter % "hush")
    prod.take(test.export())

    with pytest.raises(DefinitionError, match="value is still <secret>"):
        prod(releases.publish, "api_token", deploy=True)
    with pytest.raises(DefinitionError, match="value is still <secret>"):
        prod.apply(parameter % "<secret>", force=True)

    prod.apply(parameter % "ours", force=True)
    assert prod.show("api_token", "deployed").document["value"] == "ours"
