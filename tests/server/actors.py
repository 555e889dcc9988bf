"""A study being served in this process, and a participant's steps against it."""

from dataclasses import replace
from urllib.parse import parse_qsl

from sqlalchemy import select, update

from server.app import create_app
from server.participants.instructions import check_questions
from server.rehearsal.bot import DEVICE
from study.settings import Settings
from study.storage import tables
from study.storage.database import snapshot, transaction

PROLIFIC_ID = "5f3c9a1be2d04c7788aa01fe"
MISS = {"x": 3.2, "y": 1.3}
"""A click that is far from every location, in every rotation."""


def prolific_link(number=0):
    return {"PROLIFIC_PID": f"{PROLIFIC_ID[:-2]}{0xFE - number:02x}", "SESSION_ID": f"{number:024}"}


def answer(trial, x=0.0, y=0.0, **changes):
    screen = {"viewport_width": 1280, "viewport_height": 720, "pixel_ratio": 2.0}
    given = {"trial": trial, "x": x, "y": y, "rt_ms": 900.0, "pointer": "mouse"}
    return given | {"focus_lost": False} | screen | changes


def pass_hours(study, hours):
    """Move every stored moment back, which is the same as moving every server's clock on."""
    with transaction(study.engine) as db:
        for table in tables.Record.metadata.tables.values():
            moments = [column for column in table.c if column.name.split("_")[-1] == "at"]
            if moments:
                db.execute(update(table).values({c: c - 3600 * hours for c in moments}))


class Lab:
    def __init__(self, study):
        self.study, self.app = study, create_app(study)

    def restarted(self, **sections):
        """The same study, served again after these changes to its file."""
        was = self.study.settings.model_dump()
        edited = was | {name: was[name] | change for name, change in sections.items()}
        return Lab(replace(self.study, settings=Settings.model_validate(edited)))

    def visitor(self, **link):
        return Participant(self, link)

    def rows(self, table, **where):
        with snapshot(self.study.engine) as db:
            query = select(table).filter_by(**where).order_by(*table.primary_key)
            return db.execute(query).all()

    def everything(self):
        return {name: self.rows(table) for name, table in tables.Record.metadata.tables.items()}

    def change(self, visitor, **values):
        with transaction(self.study.engine) as db:
            db.execute(update(tables.participants).filter_by(id=visitor.id).values(values))

    def pass_hours(self, hours):
        pass_hours(self.study, hours)


class Participant:
    """A browser, with its own cookies."""

    def __init__(self, lab, link):
        self.lab, self.link, self.client, self.run = lab, link, lab.app.test_client(), None

    @property
    def id(self):
        return self.run["participant"]

    @property
    def row(self):
        return self.lab.rows(tables.participants, id=self.id)[0]

    @property
    def condition(self):
        return self.row.curriculum, self.row.rotation

    def post(self, address, body=None, status=200, **options):
        headers = {"Authorization": f"Bearer {self.run['token']}"} if self.run else {}
        if "data" not in options:
            options["json"] = body or {}
        reply = self.client.post(f"/api/{address}", headers=headers, **options)
        assert reply.status_code == status, reply.text
        return reply.json

    def follow(self, lab):
        """Keep this browser's cookie, and talk to another server."""
        cookie = self.client.get_cookie("curriculab_browser", path="/api")
        self.lab, self.client = lab, lab.app.test_client()
        self.client.set_cookie(cookie.key, cookie.value, path="/api")
        return self

    def arrive(self):
        self.welcome = self.post("arrive", {"link": self.link})
        self.run = self.welcome["run"]
        return self

    def consent(self, status=200, **device):
        version = self.welcome["study"]["consent_version"]
        form = {"link": self.link, "consent_version": version}
        reply = self.post("enrol", form | {"device": DEVICE.model_dump() | device}, status)
        if status == 200:
            self.welcome, self.run = reply, reply["run"]
        return self

    def check(self, right=True, attempt=None):
        questions = check_questions(self.lab.study.settings)
        choices = [(q.options.index(q.answer) + (not right)) % len(q.options) for q in questions]
        attempt = attempt or self.run["check_attempts"] + 1
        self.run = self.post("check", {"attempt": attempt, "choices": choices})
        return self

    def start(self, **device):
        return self.arrive().consent(**device).check()

    def begin(self, session=2, status=200):
        reply = self.post("begin", {"session": session}, status)
        self.run = reply if status == 200 else self.run
        return self

    def personal_link(self):
        return dict(parse_qsl(self.run["ending"]["next_session"]["link"].removeprefix("?")))

    def play(self, first=1, last=None, **changes):
        """Answer these trials of this session perfectly, unless `changes` say otherwise."""
        own = {"participant": self.id, "session": self.run["session"]}
        trials = self.lab.rows(tables.trials, **own)[first - 1 : last]
        answers = [answer(t.trial, t.target_x, t.target_y) | changes for t in trials]
        saved = self.post("answers", {"answers": answers})["saved"]
        assert saved == [t.trial for t in trials]
        return self

    def finish(self, replies=("", "")):
        self.run = self.post("finish", {"replies": list(replies)})
        return self

    def see_ending(self):
        self.post("seen")
        return self

    def withdraw(self, clicks=()):
        self.run = self.post("withdraw", {"clicks": list(clicks)})
        return self

    def complete(self, **changes):
        return self.start().play(**changes).finish()
