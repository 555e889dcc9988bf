"""Running the application: waitress speaks HTTP, in processes that gunicorn starts and restarts.

waitress reads a whole request before it gives it a thread, and sends the reply without one, so
slow connections hold nobody up. Windows has no gunicorn, and gets one process.
"""

import logging
import os
import socket
import sys
from threading import Thread
from typing import Any

from flask import Flask
from waitress import create_server
from waitress.channel import HTTPChannel

from server.upkeep import running_upkeep
from study.errors import UserError

THREADS = 8
"""For each worker. They mostly wait for the disk or the database."""

MAX_KEPT_ALIVE = 10
SHORT_REPLY_BYTES = 64_000
MAX_UPLOAD_BYTES = 10_000_000
"""Above every address's own limit, which gives a clearer message."""


def listen(host: str, port: int) -> socket.socket:
    """Bind first, so that a port in use is reported plainly. Port 0 is any free one."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from None


def run_server(app: Flask, listener: socket.socket, workers: int) -> None:
    """Serve until interrupted. No request is logged, as addresses hold recruiters' ids."""
    engine = app.config["SITE"].study.engine
    logging.getLogger("waitress.queue").disabled = True  # it warns whenever a request waits
    if sys.platform == "win32":
        with running_upkeep(engine):
            _http_server(app, listener).run()
        return

    from gunicorn.app.base import BaseApplication
    from gunicorn.workers.base import Worker

    class WaitressWorker(Worker):  # type: ignore[misc]
        def run(self) -> None:
            server = _http_server(app, self.sockets[0].sock)
            serving = Thread(target=server.run, daemon=True)
            with running_upkeep(engine):
                serving.start()
                while self.alive and serving.is_alive() and os.getppid() == self.ppid:
                    self.notify()
                    serving.join(0.2)
                server.accepting = False
                server.task_dispatcher.shutdown()  # lets the requests under way finish

    class Gunicorn(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            self.cfg.set("bind", f"fd://{listener.detach()}")
            self.cfg.set("workers", workers)
            self.cfg.set("worker_class", WaitressWorker)
            self.cfg.set("loglevel", "warning")
            self.cfg.set("control_socket_disable", True)

        def load(self) -> Flask:
            return app

    engine.dispose()  # workers must not share connections
    Gunicorn().run()


def _http_server(app: Flask, listener: socket.socket) -> Any:
    server = create_server(
        app,
        sockets=[listener],
        backlog=2048,
        threads=THREADS,
        # Below the usual limit on open files, and on Windows that of select().
        connection_limit=500 if sys.platform == "win32" else 900,
        asyncore_use_poll=True,
        channel_timeout=10,  # seconds of silence, after which a connection is closed
        cleanup_interval=2,
        max_request_header_size=32_000,
        max_request_body_size=MAX_UPLOAD_BYTES,
        trusted_proxy="127.0.0.1",
        trusted_proxy_headers="x-forwarded-proto",
        log_socket_errors=False,
    )
    server.channel_class = _Connection
    # While requests wait for a thread, newcomers wait in the system's queue, which costs nothing.
    listening = server.readable
    server.readable = lambda: listening() and len(server.task_dispatcher.queue) < THREADS
    return server


class _Connection(HTTPChannel):  # type: ignore[misc]
    def service(self) -> None:
        """waitress looks at every open connection for each request, so a crowd's are not kept."""
        if len(self.server.active_channels) > MAX_KEPT_ALIVE:
            self.requests[0].headers["CONNECTION"] = "close"
        super().service()

    def writable(self) -> bool:
        """A thread sends a short reply itself, and waitress's loop would spin until it had."""
        sending_itself = self.requests and self.total_outbufs_len < SHORT_REPLY_BYTES
        return bool(super().writable() and not sending_itself)
