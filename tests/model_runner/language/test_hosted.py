"""`openai:` against a stand-in on loopback."""

import itertools
import json
import math
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from random import Random

import pytest
from sqlalchemy import select

from model_runner import yoking
from model_runner.language import client
from model_runner.language.hosted import HostedModel
from model_runner.language.replies import Reply
from model_runner.learner import Answer, Options, Step
from model_runner.replication.protocol import Replication
from study.errors import UserError
from study.fingerprint import fingerprint
from study.settings import Settings
from study.storage.database import snapshot
from study.storage.tables import model_answers
from study.task.schedule import Phase, make_schedule
from tests.model_runner.language.stand_ins import (
    KEY,
    SMOL,
    completion,
    learner,
    prompt_text,
    refusal,
    script,
    solving,
)
from tests.studies import add_participant

pytestmark = pytest.mark.usefixtures("serve", "pauses")


@pytest.fixture
def model(hosted):
    """A base model, on the completions route."""
    return partial(hosted, always_chat=False)


def yoke(study):
    return yoking.yoke(study, HostedModel("openai:stand-in", Options(folder=study.folder)))


def stored(study):
    with snapshot(study.engine) as db:
        return db.execute(select(model_answers).order_by(model_answers.c.trial)).all()


@pytest.mark.parametrize(
    ("format_", "always_chat", "path"),
    [
        ("chat", True, "/v1/chat/completions"),
        (None, False, "/v1/completions"),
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
    def coy(body):
        return completion(body, "Pass.") if len(body["messages"]) < 6 else solving(body)

    serve(coy)
    add_participant(study)
    assert yoke(study).invalid == 3
    found = {(row.response_x, row.correct, row.text) for row in stored(study)[:3]}
    assert found == {(None, False, "Pass.")}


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
    "aborted": lambda body: completion(body, " 1 1", "abort"),
    "broken off": lambda body: completion(body, " 1", "insufficient_system_resource"),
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
    with pytest.raises(UserError, match=r"failed because.*run the same command again"):
        flaky.answer([script()])
    assert len(server.requests) == 2
    assert not flaky.endpoint.cache.path.exists()


def test_a_failed_run_stores_nothing_and_the_next_asks_only_for_the_rest(serve, study):
    add_participant(study)
    answered = []

    def until_the_twentieth(body):
        if len(answered) >= 20:
            return refusal(503)(body)
        answered.append(prompt_text(body))
        return solving(body)

    server = serve(until_the_twentieth)
    with pytest.raises(UserError, match="answered 503"):
        yoke(study)
    assert not stored(study)

    server.respond = solving
    server.requests.clear()
    assert yoke(study).added == 1
    later = [prompt_text(request["body"]) for request in server.requests]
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
    with subprocess.Popen(command, cwd=study.folder, stderr=subprocess.PIPE, text=True) as process:
        assert part_way.wait(120)
        process.send_signal(signal.SIGINT)
        time.sleep(1)
        go_on.set()
        assert "Traceback" not in process.communicate()[1]
    assert len(server.requests) < 50 and not stored(study)

    yoke(study)
    assert len({prompt_text(r["body"]) for r in server.requests}) == len(server.requests) == 50


def test_no_more_requests_are_under_way_than_allowed(serve, model):
    server = serve(lambda body: time.sleep(0.05) or solving(body))
    model(concurrency=3).answer([script()])
    assert server.most_at_once == 3


@pytest.mark.parametrize(
    ("headers", "pause"), [({"Retry-After": "7"}, 7), ({"retry-after-ms": "1500"}, 1.5)]
)
def test_the_server_sets_the_pause(serve, model, pauses, headers, pause):
    serve(refusal(429)).headers = headers
    with pytest.raises(UserError, match="answered 429"):
        model(retries=3, concurrency=1).answer([script()])
    assert pauses == [pause] * 3


def test_a_request_that_times_out_and_may_be_billed_is_tried_only_three_times(serve, model):
    server = serve(FAILURES["time-out"])
    with pytest.raises(UserError, match="no reply came within timeout_s"):
        model(timeout_s=0.3).check([script()])
    assert 1 <= len(server.requests) <= 3


def test_one_lasting_refusal_ends_the_other_requests_retries(serve, model):
    number = itertools.count(1)
    server = serve(lambda body: refusal(401 if next(number) == 6 else 503)(body))
    with pytest.raises(UserError, match="Check OPENAI_API_KEY"):
        model(retries=100).answer([script()])
    assert len(server.requests) < 100


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (refusal(429, code="insufficient_quota"), "run out of credit"),
        (refusal(401, message=f"Wrong key: {KEY[:12]}***"), "Check OPENAI_API_KEY"),
        (refusal(403, message=f"{KEY} is barred"), r"\[key\] is barred"),
        (refusal(404), "always_chat"),
        (refusal(400, message="Too many tokens."), 'Too many tokens.*context = "distinct"'),
        (refusal(200, code=402, message="Add credit"), "run out of credit"),
        (refusal(200, code=404, message="No provider"), "answered 404: No provider"),
    ],
)
def test_a_lasting_refusal_stops_at_the_first_request_which_is_the_longest(
    serve, model, respond, message
):
    server = serve(respond)
    with pytest.raises(UserError, match=message) as raised:
        model().check([script(), script(rounds=3), script()])
    assert {request["body"]["prompt"].count(";") for request in server.requests} == {27}
    assert len(server.requests) == (2 if "Too many" in message else 1)
    assert KEY[:12] not in str(raised.value)


def test_an_address_where_nothing_listens_fails_soon(model, pauses):
    with pytest.raises(UserError, match=r"connection failed.*OPENAI_BASE_URL"):
        model().check([script()])
    assert len(pauses) == 2


def test_an_error_inside_a_200_is_shown(serve, model):
    serve(refusal(200, message="The upstream model is gone."))
    with pytest.raises(UserError, match="the server said: The upstream model is gone"):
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
    monkeypatch.setattr(client, "OPENAI", server.url)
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
    model(stop_if_unreadable=False).check([long])
    assert len(server.requests) == 2


def served_by(name):
    return lambda body: (200, completion(body, f" {len(name)} 0 ;")[1] | {"model": name})


def run(model, *scripts):
    model.check(scripts)
    return {answer.numbers for answers in model.answer(scripts) for answer in answers}


def test_a_moved_alias_stops_its_run_and_no_new_run(serve, model):
    server, both = serve(served_by("january")), (script(), script(seed=1))
    assert run(model(), script()) == {(7, 0)}
    server.respond = served_by("june")
    with pytest.raises(UserError, match=r'came from january.*model_version = "june"'):
        run(model(), script(seed=1))
    for new in model("instructed"), model(reply_tokens=20), model(model_version="june"):
        assert new.identity() != model().identity()
        assert run(new, *both) == {(4, 0)}, "none of January's cached replies"


def test_the_first_releases_runs_and_replies_are_still_found(serve, model, hosted):
    """The identities, keys and replies here are spelled as 0.1.0 wrote them."""
    server = serve(served_by("june"))
    old, given = model(), replace(script(), steps=script().steps[:1])
    parameters = {"temperature": 0, "max_tokens": 12}
    format_ = {"instruction": "", "question": "{colour} {animal} :", "answer": "{x} {y}"}
    identity = {"format": format_ | {"separator": " ; ", "chat": False}, "context": "history"}
    identity |= {"address": server.url, "chat": False, "probabilities": False}
    thinking = {"reasoning_effort": "low", "max_completion_tokens": 12}
    for now, then in [
        (old, {"parameters": parameters}),
        (hosted("paper"), {"parameters": parameters, "chat": True}),
        (
            hosted("paper", reasoning_effort="low", temperature="default"),
            {"parameters": thinking, "chat": True},
        ),
    ]:
        assert fingerprint(now.identity()) == fingerprint(identity | then)

    prompt = old.prompting.text(old.prompting.prompts(given)[0])
    reply = {"text": " 3 1 ;", "cut_off": True, "log_probability": None, "prompt_tokens": 3}
    old.endpoint.cache.forget([])  # makes the file
    with closing(sqlite3.connect(old.endpoint.cache.path)) as db, db:
        for body in {"model": "stand-in", "prompt": prompt, **parameters}, {"model": "stand-in"}:
            key = sha256(json.dumps([server.url, body], sort_keys=True).encode()).hexdigest()
            row = key, json.dumps(reply | {"model": "january"})
            db.execute("INSERT INTO replies VALUES (?, ?)", row)
    assert run(old, given) == {(3, 1)} and not server.requests
    with pytest.raises(UserError, match="came from january"):
        run(old, script())


def test_always_chat_written_out_is_the_default_and_keeps_the_chat_route_for_any_format():
    def model(**language):
        settings = Settings.model_validate({"language": language})
        return HostedModel("openai:stand-in", Options(settings))

    assert model(hosted={"always_chat": True}).identity() == model().identity()
    assert model(format="paper").chat
    assert not model(hosted={"always_chat": False}).chat


def test_an_upgrade_pays_for_no_finished_participant_even_without_the_cache(
    serve, study, monkeypatch
):
    server = serve()
    add_participant(study)
    yoke(study)
    shutil.rmtree(study.folder / "cache")
    monkeypatch.setattr("model_runner.identity.our_code", lambda *_: "the next release's")
    add_participant(study, seed=1)
    server.requests.clear()
    result = yoke(study)
    assert (result.added, result.done_before, len(server.requests)) == (1, 1, 50)

    monkeypatch.setattr("model_runner.identity.our_code", lambda *_: "the one after that")
    assert (yoke(study).done_before, len(server.requests)) == (2, 50)
    monkeypatch.setattr("model_runner.identity.our_code", lambda *_: "one that misreads")
    monkeypatch.setattr(HostedModel, "_read", lambda *_: Answer((0, 0)))
    assert yoke(study).label.endswith("#2")


def counting():
    """A server that never gives the same reply twice."""
    numbers = itertools.count()
    return lambda body: completion(body, "{} {}".format(*divmod(next(numbers), 10)))


def twins():
    """Two participants, who are each asked the same prompt twice."""
    steps = (Step(script().steps[0].cue, None),) * 2
    return [replace(script(), steps=steps, key=key) for key in "ab"]


@pytest.mark.parametrize(("temperature", "replies"), [(0, 1), (0.7, 4), ("default", 4)])
def test_every_trial_is_sampled_by_itself_and_once(serve, hosted, temperature, replies):
    server = serve(counting())
    assert f"send {replies} requests" in hosted(temperature=temperature).dry_run(twins())
    for _ in range(2):
        assert len(run(hosted(temperature=temperature), *twins())) == replies
    assert len(server.requests) == replies


def test_a_sampled_reply_from_an_earlier_release_is_used_by_one_trial(serve, hosted):
    server, sampling = serve(counting()), hosted(temperature=0.7)
    messages = sampling.prompting.messages(sampling.prompting.prompts(twins()[0])[0])
    body = {"model": "stand-in", "temperature": 0.7, "messages": messages}
    key = sha256(json.dumps([server.url, body], sort_keys=True).encode()).hexdigest()
    sampling.endpoint.cache.add(key, Reply("8 8", limit=12))
    given = sampling.answer(twins())
    assert [answer.numbers for answers in given for answer in answers].count((8, 8)) == 1
    assert sampling.answer(twins()) == given and len(server.requests) == 3


def test_an_empty_reply_can_be_accepted_as_invalid(serve, model):
    serve(FAILURES["empty text"])
    [answers] = model(accept_empty=True).answer([script()])
    assert {(answer.numbers, answer.text) for answer in answers} == {(None, "")}


@pytest.mark.parametrize(
    ("reply", "ending", "remedy"),
    [
        ("It looks like a list", "length", "Try --format chat"),
        ("", "length", "Raise reply_tokens"),
        ("<think>Okay, so", "length", "Raise reply_tokens"),
        ("<thought>Okay, so", "length", "Raise reply_tokens"),
        ("", "content_filter", "content filter"),
    ],
)
def test_unreadable_replies_stop_a_run_after_a_few(serve, hosted, reply, ending, remedy):
    server = serve(lambda body: completion(body, reply, ending))
    with pytest.raises(UserError, match=rf"8 of the first 8 .*One was '{reply}.*{remedy}"):
        hosted("paper").check([script(rounds=3), script()])
    assert len(server.requests) <= 9
    assert run(hosted("paper", stop_if_unreadable=False), script()) == {None}


def test_a_higher_limit_asks_again_only_for_the_replies_that_overran(serve, hosted):
    def slow_at_first(body):
        if len(body["messages"]) < 4 and body["max_tokens"] < 100:
            return completion(body, "<think>There are too few examples", "length")
        text = solving(body)[1]["choices"][0]["message"]["content"]
        return completion(body, f"{text} because", "length" if "red" in str(body) else "stop")

    server = serve(slow_at_first)
    [before] = hosted().answer([script()])
    assert [answer.numbers is None for answer in before] == [True] * 2 + [False] * 23
    assert "send 2 requests" in hosted(reply_tokens=100).dry_run([script()])
    assert None not in run(hosted(reply_tokens=100), script())
    assert len(server.requests) == 25 + 2
    assert hosted().answer([script()]) == [before], "a lower limit is not given longer replies"


@pytest.mark.parametrize(
    "filtered",
    [lambda body: completion(body, "1 1", "content_filter"), refusal(400, code="content_filter")],
)
def test_one_filtered_reply_is_invalid_and_blocks_nothing(serve, hosted, filtered):
    server = serve(lambda body: (filtered if len(body["messages"]) == 5 else solving)(body))
    [answers] = hosted().answer([script()])
    assert [n for n, answer in enumerate(answers) if answer.numbers is None] == [2]
    assert answers[2].text.endswith("[filtered]") and len(server.requests) == 25


def test_one_overrun_that_comes_as_a_refusal_is_invalid_and_is_asked_again_later(serve, hosted):
    overran = refusal(400, message="Stopped because max_tokens or model output limit was reached.")
    serve(lambda body: (overran if len(body["messages"]) == 5 else solving)(body))
    [answers] = hosted().answer([script()])
    assert [n for n, answer in enumerate(answers) if answer.numbers is None] == [2]
    assert "send 1 request" in hosted(reply_tokens=100).dry_run([script()])


def test_a_description_names_the_route_the_decoding_and_the_format(hosted, model):
    assert re.search(r"stand-in.*chat route.*temperature 0.*turns of a chat", hosted().description)
    assert re.search(r"completions route.*\{animal\} : \{x\} \{y\}", model().description)
    assert "sampling at temperature 0.7" in hosted(temperature=0.7).description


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
    with pytest.raises(UserError, match="chat route cannot give"):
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
