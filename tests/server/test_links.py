"""Links as recruiters and email programs really pass them on, and links that Prolific signs."""

from urllib.parse import parse_qsl, urlencode

import jwt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from server.participants.links import tidy_link
from study.storage import tables
from tests.server.actors import Lab
from tests.studies import new_study

IDS = {"PROLIFIC_PID": "5f3c9a1be2d04c7788aa01fe", "STUDY_ID": "main", "SESSION_ID": "6" * 24}
QUERY = urlencode(IDS)
UNFILLED = "PROLIFIC_PID={{%PROLIFIC_PID%}}"
ADDRESS = "https://lab.invalid/hunt/"


def as_a_browser_reads(query):
    return dict(parse_qsl(query, keep_blank_values=True))


@pytest.mark.parametrize(
    "query",
    [f"{QUERY}?{QUERY}", f"{UNFILLED}?{QUERY}", f"from=mail?{QUERY}", QUERY.replace("&", "&amp;")],
    ids=["twice", "unfilled first", "after another", "through HTML"],
)
def test_a_mangled_link_resumes_in_another_browser(study, query):
    lab = Lab(study)
    first = lab.visitor(**as_a_browser_reads(query)).start()
    assert lab.rows(tables.identities)[0].listing == "main"
    assert lab.visitor(**as_a_browser_reads(query)).arrive().id == first.id
    assert lab.visitor(**IDS).arrive().id == first.id


@given(
    st.permutations(list(IDS)),
    st.lists(st.sampled_from(["&", "?", "&amp;", "&amp;amp;"]), min_size=3, max_size=3),
)
def test_any_mix_of_separators_gives_the_same_ids(names, separators):
    query = "".join(
        f"{mark}{name}={IDS[name]}" for mark, name in zip(separators, names, strict=True)
    )
    assert tidy_link(as_a_browser_reads(query)) == {n.lower(): value for n, value in IDS.items()}


@pytest.fixture
def signed_lab(tmp_path, prolific):
    table = {"completed": "DONE", "address": ADDRESS, "study_id": "main", "signed_links": True}
    return Lab(new_study(tmp_path, recruitment={"prolific": table}))


def test_a_signature_is_needed_on_arrival_and_not_again(signed_lab, prolific):
    visitor = signed_lab.visitor(**IDS, prolific_token=prolific.sign(f"{ADDRESS}?{QUERY}", IDS))
    visitor.arrive()
    visitor.link["prolific_token"] = prolific.sign(f"{ADDRESS}?{QUERY}", IDS, age=600)
    visitor.arrive().consent().check()  # after a slow read of the consent form, and a reload
    assert signed_lab.visitor(**visitor.link).arrive().id == visitor.id
    assert prolific.calls["keys"] == 1


def test_a_link_that_prolific_did_not_sign_for_these_ids_enrols_nobody(signed_lab, prolific):
    link, other = f"{ADDRESS}?{QUERY}", IDS | {"STUDY_ID": "another"}
    good = prolific.sign(link, IDS)
    claims = jwt.decode(good, options={"verify_signature": False})
    genuine = signed_lab.visitor(**IDS, prolific_token=good).arrive()
    tries = {
        "no signature": (IDS, ""),
        "not a token": (IDS, "a.b.c"),
        "expired": (IDS, prolific.sign(link, IDS, age=600)),
        "another key": (IDS, prolific.sign(link, IDS, key="somebody else")),
        "no algorithm": (IDS, jwt.encode(claims, None, "none", {"kid": "first"})),
        "another issuer": (IDS, prolific.sign(link, IDS, iss="somebody else")),
        "another site": (IDS, prolific.sign(f"https://other.invalid/?{QUERY}", IDS)),
        "another person": (IDS | {"PROLIFIC_PID": "madeup"}, good),
        "another study": (other, prolific.sign(link, other)),
    }
    for ids, token in tries.values():
        visitor = signed_lab.visitor(**ids, prolific_token=token)
        assert "came from Prolific" in visitor.post("arrive", {"link": visitor.link}, 403)["error"]
        visitor.client.set_cookie("curriculab_browser", "own", path="/api")
        visitor.welcome = genuine.welcome
        visitor.consent(status=403)
    genuine.link |= {"PROLIFIC_PID": "madeup"}  # the cookie vouches for one set of ids only
    genuine.consent(status=403)
    assert not signed_lab.rows(tables.participants)


def test_without_prolifics_keys_a_newcomer_is_told_to_try_again(signed_lab, prolific):
    visitor = signed_lab.visitor(**IDS, prolific_token=prolific.sign(ADDRESS, IDS))
    prolific.fail("keys", 503)
    assert "could not reach" in visitor.post("arrive", {"link": visitor.link}, 424)["error"]
    visitor.start()
