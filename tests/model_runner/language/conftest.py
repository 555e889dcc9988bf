"""No test lets the openai client use its default address."""

import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from model_runner.language import client
from tests.model_runner.language.stand_ins import KEY, StandIn, learner, solving
from tests.studies import free_port


@pytest.fixture
def serve(monkeypatch):
    """`serve(respond)` starts a stand-in and points the client at it."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(client, "PAUSE_S", 0.001)
    with ExitStack() as servers:

        def start(respond=solving):
            server = servers.enter_context(StandIn(respond))
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            return server

        yield start


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the openai client would have slept, each time."""
    slept = []
    clock = SimpleNamespace(**vars(time) | {"sleep": slept.append})
    monkeypatch.setattr("openai._base_client.time", clock)
    return slept


@pytest.fixture
def hosted(serve, tmp_path):
    """Makes `openai:` learners that share one cache, from settings under [language.hosted]."""

    def make(format=None, reply_tokens=12, **settings):
        language = {"format": format, "reply_tokens": reply_tokens, "hosted": settings}
        return learner("openai:stand-in", tmp_path, **language)

    return make
