from tests.server.conftest import admin, app, serve  # noqa: F401
from tests.web_service import new_web, web  # noqa: F401
