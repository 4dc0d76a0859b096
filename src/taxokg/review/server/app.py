"""One process that serves the JSON API and the review page."""

import logging
import mimetypes
import re
import socket
from importlib.metadata import version

import uvicorn
from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from taxokg.errors import InputError, NotFiniteError
from taxokg.formats.loading import Data
from taxokg.formats.requests import Terms
from taxokg.review.report import PAGE
from taxokg.review.retraining import warn_of_held_back
from taxokg.review.server import routes
from taxokg.review.server.guard import Guard, is_loopback
from taxokg.review.server.state import ReviewState
from taxokg.review.workspace import ConflictError, Folder, Workspace
from taxokg.tasks.complete import require_terms_for

log = logging.getLogger("taxokg")

_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
# This only declares the token in /openapi.json. The guard checks it.
_BEARER = HTTPBearer(scheme_name="token", description="Needed if the server was started with one.", auto_error=False)


def serve(
    model: Folder,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    terms: Terms = None,
    facts: Data = None,
    ids: str | None = None,
) -> None:
    """Serve the model in a folder until Ctrl-C. `terms` are queued to be placed, with the help of `facts`.

    Port 0 takes any free one. A host beyond loopback needs a token. `ids` is as for `Workspace.set_ids`.
    """
    if token is None and not is_loopback(host):
        raise InputError(f"Other machines can reach {host!r}, so it needs a token. Set TAXOKG_TOKEN, or give --token.")
    app = create_app(model, token=token, terms=terms, facts=facts)
    if ids:
        Workspace(model).set_ids(ids)
    with _listener(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        log.info("Review at %s%s (Ctrl-C stops it)", address, " with your token" if token else "")
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])


def create_app(model: Folder, *, token: str | None = None, terms: Terms = None, facts: Data = None) -> FastAPI:
    """The ASGI application. Without a token it answers only to a loopback Host."""
    if token is not None and not _TOKEN.fullmatch(token):
        raise InputError("A token needs at least 16 characters, of letters, digits and . _ ~ - only.")
    workspace = Workspace(model)
    trained, _ = workspace.state()  # a damaged or newer file of decisions is reported now
    warn_of_held_back(workspace.replay(), model)
    require_terms_for(facts, terms)
    state = ReviewState(workspace, terms, facts)
    # The first unseen name loads the text model and the kernels, which no request should wait for.
    trained.predict(("a first query", trained.kb.relations.ids[-1] or "is_a", "?"), top=1)

    # FastAPI's own documentation pages load from a CDN, so /docs is a page of examples.
    app = FastAPI(title="taxokg", version=version("taxokg"), docs_url=None, redoc_url=None)
    for router in routes.ROUTERS:
        app.include_router(router(state), prefix="/api", dependencies=[Depends(_BEARER)])
    app.get("/docs", include_in_schema=False)(lambda: RedirectResponse("./#/api"))
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which browsers will not run
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    for error in (InputError, RequestValidationError, NotFiniteError, OSError):
        app.add_exception_handler(error, _one_message)
    app.add_middleware(Guard, token=token)
    return app


def _one_message(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
    else:
        status = 409 if isinstance(error, ConflictError) else 400 if isinstance(error, InputError) else 500
        message = str(error)
    return JSONResponse({"detail": message.encode(errors="backslashreplace").decode()}, status)


def _listener(host: str, port: int) -> socket.socket:
    """Opened here, so that a port in use is one clear error, and so that port 0 can be announced."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Choose another --port or --host.") from error
    # asyncio sets this only on sockets that name their protocol. Without it each reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
