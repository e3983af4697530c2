"""The page on which a caller reads of an app's APIs and tries them. It is the same for every app."""

from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Receive, Scope, Send

from headwater.server.front import SAFE_HEADERS
from headwater.server.pages import BUILT

ASSETS = "_/assets/"
"""No app's path starts with _."""


class CallerPage:
    """Open to all: it holds no data, and asks for the app's description with the caller's credential."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._assets = StaticFiles(directory=BUILT / "assets", check_dir=False)

    async def __call__(self, target: str, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._asset(target, scope) if target.startswith(ASSETS) else self._page()
        for name, value in SAFE_HEADERS.items():
            response.headers.setdefault(name, value)
        await GZipMiddleware(response, compresslevel=5)(scope, receive, send)

    def _page(self) -> Response:
        if not (file := BUILT / "caller.html").exists():
            return PlainTextResponse("The web app is not built. In the checkout, run: make install\n", 404)
        page = file.read_text(encoding="utf-8")
        return HTMLResponse(page.replace('<base href="/"', f'<base href="{self._root}_/"', 1))

    async def _asset(self, target: str, scope: Scope) -> Response:
        try:
            response = await self._assets.get_response(target.removeprefix(ASSETS), scope)
        except HTTPException:
            return PlainTextResponse("Not found\n", 404)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response
