"""A stand-in for Prolific's API on loopback, written from its published description.

It keeps its own account of what each person was paid, and misbehaves when a test tells it to.
"""

import json
import math
import re
import secrets
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

TOKEN = "stand-in-token-5b1f0c7e"
FEES, TAX = 1 / 3, 1 / 15
"""Together they add 40%."""
LARGEST_PAGE = 100
MOMENT, MINUTES = 3, 300
"""In seconds: how long a status takes to change, and a bonus to show."""
REQUIRED = {"name", "description", "external_study_url", "prolific_id_option"}
REQUIRED |= {"total_available_places", "estimated_completion_time", "reward"}
OPTIONAL = {"internal_name", "completion_codes", "device_compatibility"}
OPTIONAL |= {"is_external_study_url_secure", "project", "filters"}
CODE_TYPES = {"COMPLETED", "FAILED_ATTENTION_CHECK", "INCOMPATIBLE_DEVICE", "NO_CONSENT", "OTHER"}
HOLD_A_PLACE = {"ACTIVE", "RESERVED", "AWAITING REVIEW", "PROCESSING", "APPROVED"}
GROUP_FILTER = "participant_group_allowlist"
STOPPED = {"AWAITING REVIEW", "COMPLETED"}

ROUTES = {
    ("GET", r"/api/v1/studies/"): "list_studies",
    ("POST", r"/api/v1/studies/"): "create",
    ("GET", r"/api/v1/studies/(\w+)/"): "read",
    ("PATCH", r"/api/v1/studies/(\w+)/"): "change",
    ("GET", r"/api/v1/studies/(\w+)/cost/"): "cost",
    ("POST", r"/api/v1/studies/(\w+)/transition/"): "transition",
    ("GET", r"/api/v1/submissions/"): "list_submissions",
    ("GET", r"/api/v1/submissions/(\w+)/"): "detail",
    ("POST", r"/api/v1/submissions/bulk-approve/"): "approve",
    ("POST", r"/api/v1/submissions/bonus-payments/"): "set_up",
    ("POST", r"/api/v1/bulk-bonus-payments/(\w+)/pay/"): "pay",
    ("GET", r"/api/v1/projects/(\w+)/"): "project",
    ("POST", r"/api/v1/participant-groups/"): "create_group",
    ("GET", r"/api/v1/participant-groups/(\w+)/participants/"): "members",
    ("POST", r"/api/v1/participant-groups/(\w+)/participants/"): "add_members",
    ("DELETE", r"/api/v1/participant-groups/(\w+)/participants/"): "remove_members",
    ("GET", r"/\.well-known/study/jwks\.json"): "keys",
}


class Invalid(Exception):
    def __init__(self, detail, status=400):
        self.detail, self.status = detail, status


def demand(condition, detail, status=400):
    if not condition:
        raise Invalid(detail, status)


@cache
def signing_key(owner):
    return rsa.generate_private_key(65537, 2048)


class Prolific:
    """`fault(call)` is asked before each call, by the names in `ROUTES`, and may return:

    a status, sent in place of acting; "drop", to hang up without acting; or ("after", either),
    to act and then do the same.
    """

    def __init__(self):
        self.studies, self.submissions, self.bulks = {}, {}, {}
        self.approved, self.bonuses = Counter(), defaultdict(list)
        """What each person has been paid. A bonus is here at once, and shows later."""
        self.approvals_of, self.bonuses_of = Counter(), defaultdict(list)
        """The same for each submission, as a person has one for each session."""
        self.groups, self.unknown_people = {}, set()
        self.unshown, self.queued, self.clock, self.waits = Counter(), [], 0, []
        self.first_project, self.funded = "first", {"first"}
        self.calls, self.fault, self.currency = Counter(), lambda call: None, "GBP"
        self.moment, self.minutes = MOMENT, MINUTES
        self.lock = threading.RLock()

    def __enter__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.prolific = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/api/v1"
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def fail(self, call, *faults):
        """The next calls of this name meet these faults in turn. None lets one through."""
        left, others = list(faults), self.fault
        self.fault = lambda name: left.pop(0) if name == call and left else others(name)

    def wait(self, seconds):
        """Its clock moves only when somebody waits."""
        with self.lock:
            self.waits.append(seconds)
            self.clock += seconds
            due = [work for when, work in self.queued if when <= self.clock]
            self.queued = [(when, work) for when, work in self.queued if when > self.clock]
            for work in due:
                work()

    def settle(self):
        self.wait(max(self.moment, self.minutes))

    def respond(self, method, path, query, body, authorization):
        """The status, headers and content of a reply, or None to hang up."""
        (call, ids), *_ = [
            (name, match.groups())
            for (verb, pattern), name in ROUTES.items()
            if verb == method and (match := re.fullmatch(pattern, path))
        ]
        with self.lock:
            self.calls[call] += 1
            fault = self.fault(call)
            acts = fault is None or isinstance(fault, tuple)
            fault = fault[1] if isinstance(fault, tuple) else fault
            try:
                is_known = call == "keys" or authorization == f"Token {TOKEN}"
                demand(is_known, f"Invalid: {authorization}", 401)
                if acts:
                    status, reply = getattr(self, call)(query, json.loads(body or "{}"), *ids)
                if fault == "drop":
                    return None
                demand(fault is None, "A planted fault.", fault)
            except Invalid as error:
                status = error.status
                reply = {"error": {"status": status, "title": "Failed", "detail": error.detail}}
            return status, {"Retry-After": "7"} if status == 429 else {}, json.dumps(reply).encode()

    # What researchers and participants do on Prolific's own site.

    def add_study(self, study_id, places, reward, **fields):
        made = {"id": study_id, "status": "ACTIVE", "total_available_places": places}
        self.studies[study_id] = made | {"reward": reward} | fields

    def add_submission(self, study_id, person, status, submission=None):
        submission = submission or secrets.token_hex(12)
        made = {"id": submission, "participant_id": person, "status": status, "study_id": study_id}
        self.submissions[submission] = made | {"started_at": "2026-01-01T00:00:00Z"}
        return submission

    def is_offered(self, study_id, person):
        """Whether somebody can take a place just now."""
        study = self.studies[study_id]
        holders = [submission["participant_id"] for submission in self._holders(study)]
        is_open = study["status"] == "ACTIVE" and len(holders) < study["total_available_places"]
        is_eligible = all(person in self.groups[group] for group in self._groups_of(study))
        return is_open and is_eligible and person not in holders

    def take_place(self, study_id, person=None):
        """A participant's id and submission, and the link that they are sent to."""
        study, person = self.studies[study_id], person or secrets.token_hex(12)
        assert self.is_offered(study_id, person)
        submission = self.add_submission(study_id, person, "ACTIVE")
        ids = {"PROLIFIC_PID": person, "STUDY_ID": study_id, "SESSION_ID": submission}
        link = re.sub(r"{{%(\w+)%}}", lambda match: ids[match[1]], study["external_study_url"])
        if study.get("is_external_study_url_secure"):
            link += f"&prolific_token={self.sign(link, ids)}"
        return person, submission, link

    def hand_in(self, submission_id, code):
        submission = self.submissions[submission_id]
        known = self.studies[submission["study_id"]]["completion_codes"]
        (actions,) = [each["actions"] for each in known if each["code"] == code]
        submission |= {"status": "AWAITING REVIEW", "study_code": code}
        if actions[0]["action"] == "REQUEST_RETURN":  # which only asks
            submission["return_requested"] = "2026-01-01T00:10:00Z"
        study = self.studies[submission["study_id"]]
        done = [s for s in self._holders(study) if s["status"] not in ("ACTIVE", "RESERVED")]
        if len(done) >= study["total_available_places"]:
            study["status"] = "AWAITING REVIEW"

    def give_back(self, submission_id):
        """The participant returns it. That reopens its place only if the study is active."""
        self.submissions[submission_id]["status"] = "RETURNED"

    def approve_on_the_site(self, submission_id):
        submission = self.submissions[submission_id]
        self.approved[submission["participant_id"]] += 1
        self.approvals_of[submission_id] += 1
        self._change(submission, "APPROVED")

    def paste(self, study_id, lines):
        """Pay a list through the bulk bonus form."""
        _, bulk = self.set_up({}, {"study_id": study_id, "csv_bonuses": lines.strip()})
        self.pay({}, {}, bulk["id"])

    def sign(self, link, ids, age=0, key="prolific", **changes):
        now = int(time.time()) - age
        claims = {"iss": "https://www.prolific.com", "iat": now, "exp": now + 120, "aud": link}
        claims |= {"sub": ids["SESSION_ID"], "prolific": ids | {"workspace_id": "w"}} | changes
        return jwt.encode(claims, signing_key(key), "RS256", {"kid": "first"})

    # The API. Each call takes the query, the body and any id in the path.

    def keys(self, query, body):
        public = jwt.algorithms.RSAAlgorithm.to_jwk(
            signing_key("prolific").public_key(), as_dict=True
        )
        return 200, {"keys": [public | {"kid": "first", "alg": "RS256", "use": "sig"}]}

    def list_studies(self, query, body):
        return self._page(
            [s for s in self.studies.values() if s["status"] == query["state"]], query
        )

    def create(self, query, body):
        demand(body.keys() >= REQUIRED, {name: ["required"] for name in REQUIRED - body.keys()})
        self._validate(body)
        study = (
            {"project": self.first_project}
            | body
            | {"id": secrets.token_hex(12), "status": "UNPUBLISHED"}
        )
        self.studies[study["id"]] = study
        return 201, study

    def read(self, query, body, study_id):
        demand(study_id in self.studies, "Not found.", 404)
        return 200, self.studies[study_id]

    def change(self, query, body, study_id):
        _, study = self.read(query, body, study_id)
        if study["status"] == "UNPUBLISHED":
            self._validate(study | body)
        else:
            demand(body.keys() <= {"total_available_places", "internal_name"}, "It is published.")
            places = study["total_available_places"]
            demand(
                (added := body.get("total_available_places", places) - places) >= 0, "Only more."
            )
            if added and study["status"] in STOPPED:
                self._change(study, "ACTIVE")
        study |= body
        return 200, study

    def cost(self, query, body, study_id):
        _, study = self.read(query, body, study_id)
        places = study["total_available_places"] if query.get("is_projected") == "true" else 0
        shares = {"rewards": 1, "fees": FEES, "tax": TAX}
        amounts = {name: share * places * study["reward"] for name, share in shares.items()}
        return 200, {
            "rewards": {n: {"amount": a, "currency": self.currency} for n, a in amounts.items()}
        }

    def transition(self, query, body, study_id):
        _, study = self.read(query, body, study_id)
        allowed = {"PUBLISH": {"UNPUBLISHED"}, "START": {"PAUSED", *STOPPED}}[body["action"]]
        demand(study["status"] in allowed, "Cannot do that.")
        demand(study.get("project", self.first_project) in self.funded, "Insufficient funds.")
        self._change(study, "ACTIVE", "PUBLISHING" if body["action"] == "PUBLISH" else "PROCESSING")
        return 200, study

    def list_submissions(self, query, body):
        found = [s for s in self.submissions.values() if s["study_id"] == query["study"]]
        return self._page(found if query.get("ordering") == "started_at" else found[::-1], query)

    def _page(self, found, query):
        size, page = min(int(query.get("page_size", 20)), LARGEST_PAGE), int(query.get("page", 1))
        demand(page <= max(1, math.ceil(len(found) / size)), "Invalid page.", 404)
        return 200, {"results": found[(page - 1) * size : page * size]}

    def detail(self, query, body, submission_id):
        submission = self.submissions[submission_id]
        paid = self.bonuses_of.get(submission_id, [])
        paid = paid[: len(paid) - self.unshown[submission_id]]
        return 200, submission | {"bonus_payments": [float(cents) for cents in paid]}

    def approve(self, query, body):
        chosen = [self.submissions[each] for each in body["submission_ids"]]
        demand(0 < len(chosen) <= 1000, "From 1 to 1,000 at once.")
        demand(all(s["status"] == "AWAITING REVIEW" for s in chosen), "Not all await review.")
        for submission in chosen:
            self.approve_on_the_site(submission["id"])
        return 200, "The request to bulk approve has been made."

    def set_up(self, query, body):
        in_study = [s for s in self.submissions.values() if s["study_id"] == body["study_id"]]
        named = {s[key]: s["id"] for s in in_study for key in ("id", "participant_id")}
        lines = [line.split(",") for line in body["csv_bonuses"].split("\n")]
        demand(len(lines) <= 200, "At most 200 at once.")
        demand(all(name in named for name, _ in lines), "An id is not in the study.")
        bulk = [(named[name], int(100 * Decimal(amount))) for name, amount in lines]
        self.bulks[bulk_id := secrets.token_hex(12)] = bulk
        cents = sum(amount for _, amount in bulk)
        return 201, {"id": bulk_id, "amount": cents, "total_amount": cents * (1 + FEES + TAX)}

    def pay(self, query, body, bulk_id):
        paid = [submission for submission, _ in self.bulks[bulk_id]]
        for submission, cents in self.bulks[bulk_id]:
            self.bonuses[self.submissions[submission]["participant_id"]].append(cents)
            self.bonuses_of[submission].append(cents)
        self.unshown.update(paid)
        self._after(self.minutes, lambda: self.unshown.subtract(paid))
        return 202, "The bonuses will be paid."

    def project(self, query, body, project_id):
        return 200, {"id": project_id, "title": "A project", "workspace": "lab"}

    def create_group(self, query, body):
        demand(body.get("name") and body.get("workspace_id") == "lab", "No such workspace.")
        self.groups[group := secrets.token_hex(12)] = set()
        return 201, {"id": group, "name": body["name"]}

    def members(self, query, body, group):
        demand(group in self.groups, "Not found.", 404)
        return 200, {"results": [{"participant_id": person} for person in self.groups[group]]}

    def add_members(self, query, body, group):
        demand(self.unknown_people.isdisjoint(body["participant_ids"]), "No such participant.")
        self.groups[group].update(body["participant_ids"])
        return self.members(query, body, group)

    def remove_members(self, query, body, group):
        self.groups[group].difference_update(body["participant_ids"])
        return self.members(query, body, group)

    def _groups_of(self, study):
        limits = [f for f in study.get("filters", []) if f["filter_id"] == GROUP_FILTER]
        return [group for limit in limits for group in limit["selected_values"]]

    def _after(self, seconds, work):
        self.queued.append((self.clock + seconds, work)) if seconds else work()

    def _change(self, changed, status, meanwhile="PROCESSING"):
        changed["status"] = meanwhile
        self._after(self.moment, lambda: changed.update(status=status))

    def _holders(self, study):
        in_study = (s for s in self.submissions.values() if s["study_id"] == study["id"])
        return [submission for submission in in_study if submission["status"] in HOLD_A_PLACE]

    def _validate(self, study):
        demand(not study.keys() - REQUIRED - OPTIONAL - {"id", "status"}, "No such field.")
        demand(self.groups.keys() >= set(self._groups_of(study)), "No such group.")
        demand(study["total_available_places"] >= 1, "At least one place.")
        hourly = 60 * study["reward"] / study["estimated_completion_time"]
        demand(hourly >= 600, {"reward": ["The reward is below the minimum."]})
        codes = study["completion_codes"]
        demand(len({each["code"] for each in codes}) == len(codes), "Codes must be unique.")
        for each in codes:
            demand(each["code"] and each["code_type"] in CODE_TYPES, "A bad code.")
            for action in each["actions"]:
                demand(
                    action["action"] != "REQUEST_RETURN" or action["return_reason"], "No reason."
                )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        address = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query, token = dict(parse_qsl(address.query)), self.headers.get("Authorization")
        reply = self.server.prolific.respond(self.command, address.path, query, body, token)
        if reply is None:
            self.close_connection = True
            return
        status, headers, data = reply
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(data))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


@contextmanager
def in_place_of_prolific(monkeypatch):
    """A stand-in that commands and servers find, and whose clock their waits move."""
    with Prolific() as prolific:
        monkeypatch.setenv("PROLIFIC_API_URL", prolific.url)
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        monkeypatch.setattr("server.recruiters.prolific.api.sleep", prolific.wait)
        yield prolific
