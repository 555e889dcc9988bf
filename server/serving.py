"""Running the application under gunicorn, or under waitress on Windows."""

import logging
import re
import socket
import sys

from flask import Flask

from study.errors import UserError

THREADS = 8
"""For each worker. They mostly wait for the disk or the database."""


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
    if sys.platform == "win32":
        import waitress

        waitress.serve(app, sockets=[listener], threads=THREADS * workers)
        return

    from gunicorn.app.base import BaseApplication

    class Gunicorn(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            self.cfg.set("bind", f"fd://{listener.detach()}")
            self.cfg.set("workers", workers)
            self.cfg.set("worker_class", "gthread")
            self.cfg.set("threads", THREADS)
            self.cfg.set("worker_connections", 900)  # below the usual limit of 1,024 open files
            self.cfg.set("keepalive", 10)
            self.cfg.set("loglevel", "warning")
            self.cfg.set("control_socket_disable", True)

        def load(self) -> Flask:
            return app

    logging.getLogger("gunicorn.error").addFilter(_without_addresses)
    app.config["SITE"].study.engine.dispose()  # workers must not share connections
    Gunicorn().run()


def _without_addresses(record: logging.LogRecord) -> bool:
    """gunicorn's errors name the visitor's IP address, and the query with their recruiter's id."""
    record.msg, record.args = re.sub(r"\?\S+|ip=\S+", "", record.getMessage()), ()
    return True
