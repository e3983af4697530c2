"""Serves the built web app, for every path that is not the API's."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

BUILT = Path(__file__).with_name("static")


class Pages(StaticFiles):
    """Open to all: they hold no data."""

    def __init__(self) -> None:
        super().__init__(directory=BUILT, check_dir=False)

    async def check_config(self) -> None:
        """The API works without the pages."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        top = path.partition("/")[0]
        if top == "api" or not path.isprintable():
            raise HTTPException(404)
        try:
            if top != "index.html":
                response = await super().get_response(path, scope)
                # The name of each asset holds a hash of it.
                response.headers["Cache-Control"] = (
                    "max-age=31536000, immutable" if top == "assets" else "no-cache"
                )
                return response
        except HTTPException as error:
            if top == "assets" or error.status_code != 404:
                raise
        if not (index := BUILT / "index.html").exists():
            return PlainTextResponse("The web app is not built. In the checkout, run: make install\n", 404)
        page = index.read_text(encoding="utf-8")
        return HTMLResponse(page.replace('<base href="/"', f'<base href="{scope["root_path"]}/"', 1))
