import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from study.storage import tables
from tests.server.actors import answer

MALFORMED = [
    {"x": float("nan")},
    {"y": float("inf")},
    {"x": 1e308},
    {"x": 3.0, "y": 3.0},
    {"x": "1"},
    {"rt_ms": -1},
    {"rt_ms": 10**400},
    {"trial": 0},
    {"trial": 51},
    {"trial": 2**70},
    {"trial": 1.5},
    {"trial": True},
    {"viewport_width": 2**40},
    {"pointer": "\0"},
    {"correct": True},
    {"participant": "p000000000000"},
]


def test_a_malformed_answer_is_refused_with_its_whole_batch(lab):
    person = lab.visitor().start()
    before = lab.everything()
    for change in MALFORMED:
        body = json.dumps({"answers": [answer(1), answer(2) | change]})
        assert person.post("answers", status=400, data=body, content_type="application/json")
    assert lab.everything() == before


def test_a_body_that_is_too_large_too_deep_or_not_json_is_refused(lab):
    person = lab.visitor().start()
    before = lab.everything()
    for status, data, kind in [
        (413, " " * 1_000_001, "application/json"),
        (400, "[" * 100_000, "application/json"),
        (400, b"\xff\xfe", "application/json"),
        (400, json.dumps({"answers": [answer(1)] * 101}), "application/json"),
        (415, json.dumps({"answers": [answer(1)]}), "text/plain"),
    ]:
        assert person.post("answers", status=status, data=data, content_type=kind)["error"]
    assert lab.everything() == before


def test_nobody_can_answer_as_somebody_else(lab):
    victim, other = lab.visitor().start(), lab.visitor().start()
    before = lab.everything()
    for token in other.run["token"].replace(other.id, victim.id), victim.id, "", "é.é.é":
        other.run["token"] = token
        for address in "answers", "check", "errors", "leave", "finish", "withdraw":
            other.post(address, {"answers": [answer(1)]}, 401)
    assert lab.everything() == before


def test_there_are_no_answers_before_a_condition(lab):
    person = lab.visitor().arrive().consent()
    person.post("answers", {"answers": [answer(1)]}, 400)
    person.post("finish", {"replies": ["", ""]}, 409)
    for choices in [], [0, 0, 9], [-1, 0, 0]:
        person.post("check", {"attempt": 1, "choices": choices}, 400)
    assert person.row.check_attempts == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(
    link=st.dictionaries(
        st.sampled_from(["PROLIFIC_PID", "SESSION_ID", "survey_code", "preview", "resume", "x"]),
        st.text(max_size=80),
    )
)
def test_no_link_breaks_the_server_or_stores_anything(lab, link):
    assert lab.app.test_client().post("/api/arrive", json={"link": link}).status_code < 500
    assert lab.rows(tables.participants) == []


def test_browser_errors_are_kept_without_the_link_and_only_so_many(lab):
    person = lab.visitor().start()
    for _ in range(101):
        person.post("errors", {"message": "Oops at https://lab.example/?PROLIFIC_PID=abc line 3"})
    details = [event.detail for event in lab.rows(tables.events)]
    assert details == ["Oops at https://lab.example/ line 3"] * 100


def test_every_response_carries_the_content_security_policy(lab):
    for path in "/", "/health", "/animals/0.svg", "/animals/5.svg", "/../study.db", "/api/arrive":
        policy = lab.app.test_client().get(path).headers["Content-Security-Policy"]
        assert "default-src 'self';" in policy and "frame-ancestors 'none'" in policy


def test_the_cookie_is_secure_over_https_and_hidden_from_scripts(lab):
    def cookie(origin):
        reply = lab.app.test_client().post("/api/arrive", json={"link": {}}, headers=origin)
        return reply.headers["Set-Cookie"]

    over_https = cookie({"Origin": "https://lab.example"})
    assert all(flag in over_https for flag in ("Secure", "HttpOnly", "SameSite=Lax"))
    assert "Secure" not in cookie({"Origin": "http://127.0.0.1:8000"})
