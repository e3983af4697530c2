"""Which sites' pages may call an app from a browser."""

from headwater.control.apis.calls import Call, Refusal, Reply
from headwater.spec.apis.apps import App


def _allowed(app: App, call: Call) -> str | None:
    origin = call.headers.get(b"origin", b"").decode("latin-1")
    return "*" if "*" in app.cors_origins else origin if origin in app.cors_origins else None


def headers_for(app: App, call: Call) -> list[tuple[str, str]]:
    if (origin := _allowed(app, call)) is None:
        return [("Vary", "Origin")]
    exposed = ("Access-Control-Expose-Headers", "Retry-After")
    return [("Vary", "Origin"), ("Access-Control-Allow-Origin", origin), exposed]


def preflight(app: App, call: Call) -> Reply:
    """It carries no credential, and so is told nothing of the app's APIs."""
    if _allowed(app, call) is None:
        raise Refusal(403, "pages of this origin may not call this app")
    headers = [
        ("Access-Control-Allow-Methods", "GET, POST"),
        ("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key"),
        ("Access-Control-Max-Age", "600"),
    ]
    return Reply(204, b"", [*headers_for(app, call), *headers])
