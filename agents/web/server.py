"""The web server: Flask on waitress, for the browsers of this machine alone.

Any site that a person visits can make their browser send requests here. So a request is refused if
the browser says that another site caused it, or if it came under another host's name, as it does
when a site points its own name at this machine.
"""

import contextlib
import errno
import mimetypes
import socket
import sys
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import flask
import waitress
from werkzeug.exceptions import HTTPException, SecurityError

from p13agents.evaluation import report
from p13agents.playing.wording import as_sentence
from p13agents.support.console import printable
from p13agents.web.api import Api, StaleError
from p13agents.web.background import MOST_WAITING
from p13agents.web.games import RefusedError
from p13agents.web.views import Json
from p13env import InputError

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 1313
_ANY_FREE_PORT = 0
_THREADS = 3 * MOST_WAITING  # enough for those that wait for the coach or an agent, and for moves
# Busy Python code, such as a user's agent, lets a move's thread run this often.
_SECONDS_BETWEEN_SWITCHES = 0.0005
_MOST_BODY_BYTES = 4096
_REPORT_TEMPLATES = Path(report.__file__).parent / "templates"  # table.js and table.css are there
_OWN_FETCH_SITES = ("same-origin", "none")  # "none" is an address that the person has opened
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_TYPE_BY_SUFFIX = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_STATUS_BY_ERROR = {RefusedError: HTTPStatus.FORBIDDEN, StaleError: HTTPStatus.CONFLICT}


def serve(api: Api, port: int | None, on_ready: Callable[[str], None]) -> None:
    """Serve the game until Ctrl-C.

    Args:
        api: What answers the page's requests.
        port: The port. None stands for the usual one, or any other if that is taken.
        on_ready: Is called with the page's address, once that can be opened.

    Raises:
        InputError: If the port cannot be used.
    """
    with _listen(port) as listener:
        api.warm_up()
        server = waitress.create_server(
            create_app(api),
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=_MOST_BODY_BYTES,
        )
        _, chosen_port = listener.getsockname()
        on_ready(f"http://{_LOOPBACK}:{chosen_port}/")
        sys.setswitchinterval(_SECONDS_BETWEEN_SWITCHES)
        server.run()


def create_app(api: Api) -> flask.Flask:
    """Return the application that serves the page's files and its requests."""
    # On Windows these come from the registry, which often calls a script plain text. A browser
    # would then refuse to run it.
    for suffix, mime_type in _TYPE_BY_SUFFIX.items():
        mimetypes.add_type(mime_type, suffix)

    app = flask.Flask(__name__)  # it serves the folder static/ by itself
    app.config["TRUSTED_HOSTS"] = [_LOOPBACK, "localhost"]
    app.json.sort_keys = False  # type: ignore[attr-defined]
    app.before_request(_refuse_other_sites)
    app.after_request(_add_headers)
    app.register_error_handler(InputError, _answer_input_error)
    app.register_error_handler(OSError, _answer_os_error)
    app.register_error_handler(HTTPException, _answer_http_error)

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get("/table.<any(js, css):suffix>")
    def table(suffix: str) -> flask.Response:
        return flask.send_from_directory(_REPORT_TEMPLATES, f"table.{suffix}")

    @app.get("/api/<name>")
    def question(name: str) -> Json:
        return api.answer(name, flask.request.args)

    @app.post("/api/<name>")
    def command(name: str) -> Json:
        return api.carry_out(name, flask.request.args, _read_body())

    return app


def _listen(port: int | None) -> socket.socket:
    """Open a port on the loopback interface."""
    if port is None:
        with contextlib.suppress(InputError):
            return _listen(_USUAL_PORT)
        return _listen(_ANY_FREE_PORT)
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "cannot be used"
        raise InputError(f"port {port} {cause}: give another, or leave --port out") from None


def _refuse_other_sites() -> None:
    """Refuse a request that the browser says another site has caused."""
    request = flask.request
    own_origin = f"http://{request.host}"  # reading the host refuses one that is not trusted
    is_own_origin = request.headers.get("Origin", own_origin) == own_origin
    is_own_site = request.headers.get("Sec-Fetch-Site", "none") in _OWN_FETCH_SITES
    if not (is_own_origin and is_own_site):
        raise RefusedError(
            "requests from other sites are refused: type the game's address into the browser"
        )


def _add_headers(response: flask.Response) -> flask.Response:
    """Keep the page from loading anything from elsewhere, and other sites from embedding it."""
    response.headers.update(_HEADERS)
    return response


def _read_body() -> Json:
    """Return the JSON object that a POST carries."""
    try:
        body = flask.request.get_json(silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise InputError("a POST carries a JSON object, with the type application/json")
    return body


def _answer_input_error(error: InputError) -> tuple[Json, int]:
    return _error(str(error), _STATUS_BY_ERROR.get(type(error), HTTPStatus.BAD_REQUEST))


def _answer_os_error(error: OSError) -> tuple[Json, int]:
    message = f"a file cannot be used ({error.strerror}): mend that, and try again"
    return _error(message, HTTPStatus.INSUFFICIENT_STORAGE)


def _answer_http_error(error: HTTPException) -> tuple[Json, int]:
    if isinstance(error, SecurityError):
        message = f"the game is served only under the names {_LOOPBACK} and localhost"
        return _error(message, HTTPStatus.FORBIDDEN)
    return _error(error.description or error.name, error.code or HTTPStatus.BAD_REQUEST)


def _error(message: str, status: int) -> tuple[Json, int]:
    """Return the answer to a request that was not carried out."""
    return {"error": as_sentence(printable(message))}, status
