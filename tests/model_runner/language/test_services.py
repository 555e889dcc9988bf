"""A stand-in for each service's known habits."""

import json
from random import Random

import pytest

from study.errors import UserError
from study.task.schedule import make_schedule
from tests.model_runner.language.stand_ins import (
    KEY,
    completion,
    prompt_text,
    refusal,
    script,
    solve,
    solving,
)

NOVEL_LOCATIONS = [trial.cell for trial in make_schedule("blocked", Random(0))[9:]]


def assert_solves(model):
    given = script(ask_study_trials=False)
    model.check([given])
    [answers] = model.answer([given])
    assert [answer.numbers for answer in answers] == NOVEL_LOCATIONS
    return answers


def assert_stops_at_once(server, model, cause):
    with pytest.raises(UserError, match=cause):
        model.check([script()])
    assert len({prompt_text(request["body"]) for request in server.requests}) == 1


def saying(body, **message):
    status, data = solving(body)
    data["choices"][0]["message"] |= message
    return status, data


def openai(body):
    """Chat only, with no unknown parameters, and a temperature only when it does not reason."""
    if "prompt" in body:
        return refusal(404, message="This is a chat model and not supported here.")(body)
    if "repetition_penalty" in body:
        return refusal(400, message="Unknown parameter: 'repetition_penalty'.")(body)
    if "max_tokens" in body:
        return refusal(400, message="'max_tokens' is not supported. Use 'max_completion_tokens'.")(
            body
        )
    if "temperature" in body and body.get("reasoning_effort", "none") != "none":
        return refusal(400, message="'temperature' does not support 0 with this model.")(body)
    return solving(body)


def test_openai_works_with_no_settings(serve, hosted):
    server = serve(openai)
    assert_solves(hosted())
    assert len(server.requests) == 2 + 16, "two refusals, and the answers"
    assert server.requests[-1]["body"]["max_completion_tokens"] == 12


def test_openai_has_no_completions_route(serve, hosted):
    server = serve(openai)
    assert_stops_at_once(server, hosted(always_chat=False), "remove always_chat = false")


def test_a_base_models_server_is_never_switched_to_silently(serve, hosted):
    server = serve(refusal(400, message="This tokenizer has no chat template."))
    assert_stops_at_once(server, hosted(), "set always_chat = false")
    assert {request["path"] for request in server.requests} == {"/v1/chat/completions"}


def anthropic(body):
    refuse = refusal(400, message="`temperature` is deprecated for this model.")
    return (refuse if "temperature" in body else solving)(body)


@pytest.mark.parametrize(("service", "effort"), [(anthropic, ""), (openai, "low")])
def test_a_model_that_refuses_a_temperature_samples_only_when_told_to(
    serve, hosted, service, effort
):
    server = serve(service)
    assert_stops_at_once(server, hosted(reasoning_effort=effort), 'set temperature = "default"')
    sampling = hosted(reasoning_effort=effort, temperature="default")
    assert_solves(sampling)
    assert "server's default temperature" in sampling.description


def ollama(body):
    """Thinks unless told not to, samples unless told not to, and knows only `max_tokens`."""
    if "messages" in body and body.get("reasoning_effort") != "none":
        status, data = saying(body, content="", reasoning="Okay, the user wants")
        data["choices"][0]["finish_reason"] = "length"
    else:
        greedy = body.get("temperature", 1) == 0 and "max_tokens" in body
        status, data = solving(body) if greedy else completion(body, "9 9")
    return status, data | {"system_fingerprint": "fp_ollama"}


def test_ollama_is_greedy_with_its_thinking_off(serve, hosted):
    serve(ollama)
    with pytest.raises(UserError, match=r'the user wants.*reasoning_effort = "none"'):
        hosted().check([script()])
    assert_solves(hosted(reasoning_effort="none"))


def test_ollamas_completions_route_is_refused(serve, hosted):
    assert_stops_at_once(serve(ollama), hosted(always_chat=False), "Ollama wraps")


def test_geminis_limit_of_a_minute_is_outlasted(serve, hosted, pauses):
    def gemini(body):
        exhausted = [{"error": {"code": 429, "message": "Resource has been exhausted."}}]
        return (429, exhausted) if sum(pauses) < 90 else solving(body)

    serve(gemini).headers = {}
    with pytest.raises(UserError, match=r"answered 429: Resource has been exhausted\. "):
        hosted(retries=0).check([script()])
    assert_solves(hosted())


def test_mistrals_parts_are_read_and_its_thinking_is_kept(serve, hosted):
    def mistral(body):
        if unknown := body.keys() & {"repetition_penalty", "max_completion_tokens"}:
            return 422, {"message": {"detail": [{"type": "extra_forbidden", "loc": [*unknown]}]}}
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "9 9, or not"}]}
        answer = {"type": "text", "text": solve(prompt_text(body))}
        return saying(body, content=[thinking, answer])

    serve(mistral)
    assert assert_solves(hosted())[0].text.startswith("<think>9 9, or not</think>")


@pytest.mark.parametrize("query", ["api-version=2024-10-21", "tenant=lab"])
def test_a_base_url_keeps_its_query(serve, hosted, monkeypatch, query):
    server = serve()
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/openai/deployments/mine?{query}")
    assert_solves(hosted())
    first = server.requests[0]
    assert first["path"] == f"/v1/openai/deployments/mine/chat/completions?{query}"
    assert (first["headers"].get("api-key") == KEY) == ("api-version" in query)


@pytest.mark.parametrize("always_chat", [True, False])
def test_vllm_is_told_to_apply_no_repetition_penalty(serve, hosted, always_chat):
    def vllm(body):
        return (
            solving(body) if body.get("repetition_penalty", 1.1) == 1 else completion(body, "9 9")
        )

    serve(vllm)
    assert_solves(hosted("paper", always_chat=always_chat))


@pytest.mark.parametrize(
    "message",
    [
        {"content": "<think>\n\n</think>\n\n{}"},
        {"content": "9 9? No.</think>{}"},
        {"content": "<thought>9 9? No.</thought>{}"},
        {"content": "{}", "reasoning_content": "9 9? No."},
    ],
)
def test_the_answer_is_what_follows_the_thinking(serve, hosted, message):
    def thinking(body):
        content = message["content"].format(solve(prompt_text(body)))
        return saying(body, **message | {"content": content})

    serve(thinking)
    assert all("</th" in answer.text for answer in assert_solves(hosted()))


@pytest.mark.parametrize("space", ["\u202f", "\u00a0", "\u2009", ",\u202f"])
def test_a_space_of_any_width_parts_the_numbers(serve, hosted, space):
    serve(lambda body: completion(body, solve(prompt_text(body)).replace(" ", space)))
    assert all(space in answer.text for answer in assert_solves(hosted()))


def gateway(minimum):
    """Streams unless told not to, and passes on a provider's refusal of a low limit."""

    def respond(body):
        if body["max_tokens"] < minimum:
            reason = f"'max_output_tokens': integer below minimum value. Expected >= {minimum}."
            raw = json.dumps({"error": {"message": reason}})
            return refusal(400, message="Provider returned error", metadata={"raw": raw})(body)
        return (200, b"data: [DONE]\n\n") if body.get("stream", True) else solving(body)

    return respond


@pytest.mark.parametrize(("minimum", "refusals"), [(1, 0), (16, 1)])
def test_a_gateway_works_with_no_settings(serve, hosted, minimum, refusals):
    server = serve(gateway(minimum))
    for _ in range(2):
        assert_solves(hosted())
    assert len(server.requests) == refusals + 16
    assert server.requests[-1]["body"]["max_tokens"] == max(minimum, 12)


def test_a_gateways_nested_reason_is_shown_with_its_remedy(serve, hosted):
    assert_stops_at_once(serve(gateway(64)), hosted(), "Expected >= 64.*raise reply_tokens")
