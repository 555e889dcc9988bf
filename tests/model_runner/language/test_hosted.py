"""`openai:` against a stand-in on loopback. No test lets the client use its default address."""

import json
import math
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from random import Random

import pytest
from sqlalchemy import select

from model_runner import yoking
from model_runner.language import endpoint
from model_runner.language.hosted import HostedModel
from model_runner.learner import Options
from model_runner.replication.protocol import Replication
from study.errors import UserError
from study.storage.database import snapshot
from study.storage.tables import model_answers
from study.task.schedule import Phase, make_schedule
from tests.model_runner.language.stand_ins import (
    SMOL,
    StandIn,
    completion,
    learner,
    prompt_text,
    script,
    solving,
)
from tests.studies import add_participant, free_port

KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def serve(monkeypatch):
    """`serve(respond)` starts a stand-in and points the client at it."""
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(endpoint, "FIRST_PAUSE_S", 0.001)
    with ExitStack() as servers:

        def start(respond=solving):
            server = servers.enter_context(StandIn(respond))
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            return server

        yield start


@pytest.fixture
def model(tmp_path):
    return lambda format="paper", **hosted: learner(
        "openai:stand-in", tmp_path, format=format, hosted=hosted
    )


def yoke(study):
    return yoking.yoke(study, HostedModel("openai:stand-in", Options(folder=study.folder)))


def stored(study):
    with snapshot(study.engine) as db:
        return db.execute(select(model_answers).order_by(model_answers.c.trial)).all()


def refusal(status, **error):
    return lambda _: (status, {"error": {"message": "no", **error}})


@pytest.mark.parametrize(
    ("format_", "always_chat", "path"),
    [
        ("paper", False, "/v1/completions"),
        ("instructed", False, "/v1/completions"),
        ("paper", True, "/v1/chat/completions"),
        ("chat", False, "/v1/chat/completions"),
    ],
)
def test_a_model_that_solves_the_task_from_its_prompt_scores_one(
    serve, model, format_, always_chat, path
):
    server = serve()
    scripts = [script(seed=seed, ask_study_trials=False) for seed in range(4)]
    answers = model(format_, always_chat=always_chat).answer(scripts)
    for seed, given in enumerate(answers):
        tested = [t for t in make_schedule("blocked", Random(seed)) if t.phase is Phase.TEST]
        assert [answer.numbers for answer in given] == [trial.cell for trial in tested]
        assert {answer.probabilities for answer in given} == {None}
    assert {request["path"] for request in server.requests} == {path}


def test_the_solver_scores_one_in_a_replication_only_where_the_rule_holds(serve, tmp_path):
    serve()
    tables = Replication("openai:stand-in", Options(folder=tmp_path), [1], 2).run(tmp_path / "out")
    blocked = [row for row in tables["results"] if row["curriculum"] == "blocked"]
    assert [row["correct"] for row in blocked if row["rotation"] == "unrotated"] == [16, 16]
    assert max(row["correct"] for row in blocked if row["rotation"] == "rotated") < 8


def test_a_yoked_solver_gets_every_novel_cue_right_in_the_database(serve, study):
    serve()
    add_participant(study, "blocked", "unrotated")
    yoke(study)
    assert [row.correct for row in stored(study)[9:]] == [True] * 41


def test_an_answer_that_cannot_be_parsed_is_stored_as_invalid_with_its_text(serve, study):
    serve(lambda body: completion(body, "I would rather not."))
    add_participant(study)
    yoke(study)
    found = {(row.response_x, row.correct, row.text) for row in stored(study)}
    assert found == {(None, False, "I would rather not.")}


FAILURES = {
    "429": refusal(429),
    "500": refusal(500),
    "time-out": lambda body: time.sleep(1.5),
    "hang-up": lambda body: None,
    "empty text": lambda body: completion(body, ""),
    "null text": lambda body: completion(body, None),
    "no choices": lambda body: (200, {"choices": []}),
    "error with 200": refusal(200),
    "empty body": lambda body: (200, b""),
    "half a body": lambda body: (200, b'{"choices": [{"te'),
    "filtered": lambda body: completion(body, " 1 1", "content_filter"),
}


def test_every_kind_of_failure_is_tried_again_and_changes_no_answer(serve, model):
    serve()
    expected = model().answer([script()])
    tries, kinds = Counter(), list(FAILURES.values())

    def fail_once(body):
        tries[body["prompt"]] += 1
        first = tries[body["prompt"]] == 1 and kinds
        return kinds.pop()(body) if first else solving(body)

    serve(fail_once)
    assert model(timeout_s=1, concurrency=1).answer([script()]) == expected
    assert not kinds and tries.total() >= 25 + len(FAILURES)


@pytest.mark.parametrize("kind", FAILURES)
def test_a_request_that_keeps_failing_is_never_an_answer(serve, model, kind):
    server = serve(FAILURES[kind])
    flaky = model(retries=1, concurrency=1, timeout_s=0.3 if kind == "time-out" else 30)
    with pytest.raises(UserError, match=r"failed 2 times.*run the same command again"):
        flaky.answer([script()])
    assert len(server.requests) == 2
    assert not flaky.endpoint.cache.path.exists()


def test_a_failed_run_stores_nothing_and_the_next_asks_only_for_the_rest(serve, study):
    add_participant(study)
    answered = []

    def until_the_twentieth(body):
        if len(answered) >= 20:
            return refusal(503)(body)
        answered.append(body["prompt"])
        return solving(body)

    server = serve(until_the_twentieth)
    with pytest.raises(UserError, match="failed 7 times"):
        yoke(study)
    assert not stored(study)

    server.respond = solving
    server.requests.clear()
    assert yoke(study).added == 1
    later = [request["body"]["prompt"] for request in server.requests]
    assert len(answered + later) == len(set(answered + later)) == len(stored(study)) == 50


@pytest.fixture
def children_hear_ctrl_c():
    """A shell's background job ignores SIGINT, and the processes that it starts inherit that."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C as a signal")
def test_ctrl_c_keeps_even_the_replies_that_were_on_their_way(serve, study, children_hear_ctrl_c):
    add_participant(study)
    part_way, go_on = threading.Event(), threading.Event()

    def stall_after_twenty(body):
        if len(server.requests) > 20:
            part_way.set()
            go_on.wait(60)
        return solving(body)

    server = serve(stall_after_twenty)
    command = [sys.executable, "-m", "curriculab", "run", "openai:stand-in"]
    with subprocess.Popen(command, cwd=study.folder, stderr=subprocess.PIPE, text=True) as run:
        assert part_way.wait(120)
        run.send_signal(signal.SIGINT)
        time.sleep(1)
        go_on.set()
        assert "Traceback" not in run.communicate()[1]
    assert len(server.requests) < 50 and not stored(study)

    yoke(study)
    assert len({r["body"]["prompt"] for r in server.requests}) == len(server.requests) == 50


def test_no_more_requests_are_under_way_than_allowed(serve, model):
    server = serve(lambda body: time.sleep(0.05) or solving(body))
    model(concurrency=3).answer([script()])
    assert server.most_at_once == 3


def test_the_servers_retry_after_sets_the_pause(serve, model, monkeypatch):
    pauses = []
    monkeypatch.setattr(
        endpoint,
        "Event",
        type("Event", (threading.Event,), {"wait": lambda _, s: pauses.append(s)}),
    )
    for respond in refusal(429), FAILURES["empty text"]:
        serve(respond)
        with pytest.raises(UserError):
            model(retries=3, concurrency=1).answer([script()])
    assert pauses == [0.01, 0.01, 0.01, 0.001, 0.002, 0.004]


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (refusal(429, code="insufficient_quota"), "run out of credit"),
        (refusal(401, message=f"Wrong key: {KEY[:12]}***"), "Check OPENAI_API_KEY"),
        (refusal(403, message=f"{KEY} is barred"), r"\[key\] is barred"),
        (refusal(404), "always_chat"),
        (refusal(400, message="Too many tokens."), 'Too many tokens.*context = "distinct"'),
        (lambda body: completion(body, "", "length"), "Raise reply_tokens"),
    ],
)
def test_a_lasting_refusal_stops_at_the_first_request_which_is_the_longest(
    serve, model, respond, message
):
    server = serve(respond)
    with pytest.raises(UserError, match=message) as raised:
        model().check([script(), script(rounds=3), script()])
    [request] = server.requests
    assert request["body"]["prompt"].count(";") == 27
    assert KEY[:12] not in str(raised.value)


def test_an_address_where_nothing_listens_fails_soon(model):
    with pytest.raises(UserError, match=r"failed 3 times.*OPENAI_BASE_URL"):
        model().check([script()])


@pytest.mark.parametrize("url", ["127.0.0.1:8080/v1", "http://127.0.0.1:port/v1", "http://[::1"])
def test_a_mistyped_address_is_named(model, monkeypatch, url):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    with pytest.raises(UserError, match="OPENAI_BASE_URL should be"):
        model()


def test_only_openai_itself_needs_a_key(serve, model, monkeypatch):
    server = serve()
    monkeypatch.delenv("OPENAI_API_KEY")
    model().check([script()])
    monkeypatch.setattr(endpoint, "OPENAI", server.url)
    with pytest.raises(UserError, match="Set OPENAI_API_KEY"):
        model().check([script(seed=1)])


def test_no_key_is_stored_and_the_cache_names_nobody(serve, study, monkeypatch, caplog):
    server = serve()
    caplog.set_level("DEBUG")
    participant = add_participant(study)
    yoke(study)
    assert f"Bearer {KEY}" in server.requests[0]["headers"].values()
    assert KEY not in caplog.text
    assert not [p for p in study.folder.rglob("*.*") if KEY.encode() in p.read_bytes()]
    [cache] = (study.folder / "cache").iterdir()
    assert not re.search(f"{participant}|blue|frog".encode(), cache.read_bytes())

    monkeypatch.setenv("OPENAI_BASE_URL", server.url.replace("//", "//me:hush@") + "/?key=hush")
    assert "hush" not in json.dumps(HostedModel("openai:x", Options()).identity())


@pytest.mark.parametrize("counted", [lambda n: min(n, 150), lambda n: min(2 * n, 300)])
def test_a_server_that_cuts_prompts_short_is_found_out_and_forgotten(serve, model, counted):
    def cutting(body):
        status, data = completion(body, " 0 0 ;")
        return status, data | {"usage": {"prompt_tokens": counted(len(body["prompt"].split()))}}

    server, long = serve(cutting), script(rounds=3)
    model().check([script()])
    with pytest.raises(UserError, match="seems to cut prompts short"):
        model().check([long])
    server.respond = solving
    server.requests.clear()
    model().check([long])
    assert len(server.requests) == 2


def test_a_run_does_not_mix_two_models_behind_one_name(serve, model):
    server = serve(lambda body: (200, solving(body)[1] | {"model": "big-january"}))
    model().answer([script()])
    server.respond = lambda body: (200, solving(body)[1] | {"model": "big-june"})
    with pytest.raises(UserError, match=r"now runs big-june.*came from big-january"):
        model().answer([script(seed=1)])


def test_an_empty_reply_can_be_accepted_as_invalid(serve, model):
    serve(FAILURES["empty text"])
    [answers] = model(accept_empty=True).answer([script()])
    assert {(answer.numbers, answer.text) for answer in answers} == {(None, "")}


def test_a_reasoning_model_gets_no_temperature(serve, model):
    server = serve()
    model(reasoning_effort="low").check([script()])
    expected = {"model", "messages", "reasoning_effort", "max_completion_tokens"}
    assert server.requests[0]["body"].keys() == expected


def echoing(body, chance=lambda token: 0.5 if token == " ;" else (int(token) + 1) / 15):
    """Echoes a start token, the prompt and one more. Digit d has probability (d + 1) / 15."""
    if not body.get("echo"):
        return solving(body)
    tokens = ["<s>", *re.findall(r" ?\S+", body["prompt"]), " more"]
    chances = [chance(token) if re.fullmatch(r" [\d;]", token) else 0.1 for token in tokens]
    logs = [None, *(p and math.log(p) for p in chances[1:])]
    status, data = completion(body, "".join(tokens[1:]), "length")
    data["choices"][0]["logprobs"] = {"tokens": tokens, "token_logprobs": logs}
    return status, data


def test_probabilities_cover_both_numbers_and_their_end(serve, model):
    serve(echoing)
    given = script()
    given = replace(given, steps=given.steps[:2])
    [answers] = model(probabilities=True).answer([given])
    expected = [(x + 1) / 15 * (y + 1) / 15 * 0.5 for x, y in given.locations]
    assert [answer.probabilities for answer in answers] == [pytest.approx(expected)] * 2


@pytest.mark.parametrize("respond", [solving, lambda body: echoing(body, lambda token: None)])
def test_missing_log_probabilities_are_not_taken_for_zero(serve, model, respond):
    server = serve(respond)
    with pytest.raises(UserError, match="does not echo the log-probabilities"):
        model(probabilities=True).check([script()])
    assert len(server.requests) <= 2
    with pytest.raises(UserError, match="chat endpoint cannot give"):
        model("chat", probabilities=True)


def test_a_dry_run_sends_nothing_and_counts_what_a_run_then_sends(serve, model):
    server, scripts = serve(), [script(), script(), script(seed=1)]
    said = model().dry_run(iter(scripts))
    assert not server.requests and not model().endpoint.cache.path.exists()
    model().check(scripts)
    model().answer(scripts)
    assert f"would send {len(server.requests)} requests" in said and "for 75 answers" in said
    assert "send 0 requests" in model().dry_run(scripts)

    prompts = [prompt_text(request["body"]) for request in server.requests]
    assert sum(f"\n{prompt}\n" in said for prompt in prompts) == 2
    real = sum(map(len, learner(SMOL).loader.tokeniser(prompts).input_ids))
    estimate = re.search(r"about ([\d,]+) tokens", said)[1].replace(",", "")
    assert int(estimate) == pytest.approx(real, rel=0.1)
