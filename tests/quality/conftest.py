from tests.control.scheduling.conftest import new_site  # noqa: F401
from tests.quality.checking import either_shop, shop  # noqa: F401
from tests.server.conftest import admin, app  # noqa: F401
