import functools
import http.server
import threading

import pytest


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def page(reused_page):
    return reused_page


@pytest.fixture
def visit(page, tmp_path_factory):
    """Open a file through a web server, and fail if the page asks any other server for anything."""
    root = tmp_path_factory.getbasetemp()
    handler = functools.partial(_QuietHandler, directory=root)
    outside = []

    def refuse(route):
        outside.append(route.request.url)
        route.abort()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        origin = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        page.route(lambda url: not url.startswith((origin, "file:")), refuse)
        yield lambda path: page.goto(origin + path.relative_to(root).as_posix())
        server.shutdown()
    assert not outside
