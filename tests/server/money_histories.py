"""Random histories of a study's pay, judged by the Prolific stand-in's own account.

The commands are the real ones, on real files. For speed they run in this process, reach the
stand-in with no socket, and find each person's progress written straight into the database. A kill
is an exception that nothing catches, at a call to Prolific or at a commit.

In a history with two sessions, each has its own Prolific study, and is judged by itself.

The researcher is careless and honest. They run any command in any copy at any time, and may never
paste a list. They paste none twice, throw one away when told to, and say nothing that is false.
"""

import io
import re
import shutil
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from time import time

import httpx
import typer
from sqlalchemy import event, insert, update

from curriculab.commands import payments, prolific
from server.admin.backup import back_up
from server.keys import digest
from server.participants.sessions import change_later_identity, change_session
from server.participants.withdrawal import withdraw
from server.payments import home, ledger, payer, paying
from server.recruiters.prolific import api
from study.errors import UserError
from study.folder import Study
from study.settings import Settings
from study.settings.recruitment import Payment
from study.storage.database import transaction
from study.storage.tables import identities, later_identities, later_sessions, participants
from study.storage.tables.money import early_exits
from tests.server.payees import add_finishers, session_of
from tests.server.prolific_stand_in import TOKEN, Prolific
from tests.studies import new_study

REWARD, TRIALS, STEPS = 400, 50, 30
CODES = {"DONE": "MANUALLY_REVIEW", "GONE": "REQUEST_RETURN"}
LISTINGS = {1: "main", 2: "second"}
TWO_SESSIONS = {"stages": [{"name": "today"}, {"name": "tomorrow", "after_hours": [20, 48]}]}
FAULTS = [400, 429, 500, "drop", ("after", "drop"), ("after", 504)]
WEIGHTS = {"arrive": 4, "finish": 5, "withdraw": 3, "give_back": 3, "approve": 1, "resend": 1}
WEIGHTS |= {"pay": 6, "list": 3, "paste": 3, "answer_for_a_batch": 1, "change_pay": 1, "wait": 3}
WEIGHTS |= {"copy": 2, "back_up": 0.5, "move": 0.5, "restore": 1.5}
LATER_WEIGHTS = {"come_back": 8, "finish": 8, "withdraw_overnight": 1, "pay": 9}


class Killed(BaseException):
    pass


@dataclass
class Person:
    """In one session. Somebody who comes back is two of these, with one name."""

    name: str
    session: int
    base: int
    max_bonus: int
    """What they were offered, in cents."""
    ending: str | None = None
    answered: int = 0
    hits: int = 0

    @property
    def submission(self):
        return session_of(self.name if self.session == 1 else f"{self.name} again")

    def bonus(self, approved):
        part = self.base * self.answered if self.ending == "GONE" and not approved else 0
        return (part + self.max_bonus * self.hits) // TRIALS


def settings_for(sessions):
    first, second = (
        {"completed": f"DONE{n}", "withdrawn": f"GONE{n}", "study_id": LISTINGS[n]} for n in (1, 2)
    )
    file = {"recruitment": {"prolific": first}, "payment": {"base": 4, "max_bonus": 2}}
    if sessions == 2:
        file["design"], first["sessions"] = TWO_SESSIONS, {2: second}
        file["payment"]["sessions"] = {2: {"base": 2, "max_bonus": 1}}
    return Settings.model_validate(file)


class Histories:
    """Three folders, which each history fills anew."""

    def __init__(self, root, monkeypatch):
        self.template = new_study(root / "template")
        self.template.engine.dispose()
        self.folders, self.engines, self.tally = [root / name for name in "abc"], {}, Counter()
        self.kill_in = None
        for folder in self.folders:
            self.engines[folder] = new_study(folder).engine
            event.listen(self.engines[folder], "commit", lambda _: self._may_be_killed())

        monkeypatch.setenv("PROLIFIC_API_URL", "http://127.0.0.1/api/v1")
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        transport = httpx.MockTransport(self._carry)
        monkeypatch.setattr(httpx, "Client", partial(httpx.Client, transport=transport))
        monkeypatch.setattr(api, "sleep", lambda seconds: self.prolific.wait(seconds))
        monkeypatch.setattr(paying, "MAX_BONUSES", 2)
        monkeypatch.setattr(typer, "confirm", self._answer)
        began = time()
        for module in ledger, home, payer:
            monkeypatch.setattr(module, "time", lambda: began + self.prolific.clock)
        for module in payments, prolific:
            monkeypatch.setattr(module, "load", self._open)

    def play(self, seed, sessions=1):
        self.rng, self.prolific, self.people = Random(seed), Prolific(), []
        self.settings, self.unpasted, self.log = settings_for(sessions), {}, [f"seed {seed}"]
        self.sessions, self.may_return = self.settings.design.sessions, {}
        for n in self.sessions:
            codes = [
                {"code": f"{c}{n}", "actions": [{"action": does}]} for c, does in CODES.items()
            ]
            self.prolific.add_study(LISTINGS[n], 500, REWARD // n, completion_codes=codes)
        for folder in self.folders:
            self._clear(folder)
        self.served = shutil.copytree(self.template.folder, self.folders[0])
        weights = WEIGHTS | (LATER_WEIGHTS if sessions > 1 else {})
        steps = STEPS + 10 * (sessions - 1)
        random_steps = self.rng.choices(list(weights), list(weights.values()), k=steps)
        for step in ["arrive", "arrive", "arrive", "finish", *random_steps]:
            self.log.append(step)
            getattr(self, step)()
            self._assert_nobody_got_more()
        self._wind_up()
        self.tally[f"histories with {sessions} sessions"] += 1

    # Participants.

    def arrive(self):
        pay, name = self.settings.payment, f"id{len(self.people)}"
        under_way = {"status": "active", "answered": 0, "finished_at": None}
        under_way["trial_count"] = TRIALS * len(self.sessions)
        add_finishers(self._open(self.served), [name], "main", lambda _: None, **under_way)
        self._take_place(Person(name, 1, pay.base_cents, pay.max_bonus_cents))
        if later := pay.sessions.get(2):
            self.may_return[name] = Person(name, 2, 100 * later.base, 100 * later.max_bonus)
            row = {"participant": self._statuses()[name, 1][0], "session": 2}
            row |= {"first_trial": TRIALS + 1, "last_trial": 2 * TRIALS}
            with transaction(self.engines[self.served]) as db:
                db.execute(insert(later_sessions), row)

    def come_back(self):
        for name, who in self._one(self._between_sessions()):
            self._take_place(person := self.may_return.pop(name))
            with transaction(self.engines[self.served]) as db:
                change_session(db, who, 2, started_at=time())
                submission = {"listing": LISTINGS[2], "session_hash": digest(person.submission)}
                change_later_identity(db, who, 2, **submission)

    def withdraw_overnight(self):
        for name, who in self._one(self._between_sessions()):
            del self.may_return[name]
            withdraw(self.engines[self.served], who)
            self.tally["withdrawals between sessions"] += 1

    def finish(self):
        self._end("DONE", TRIALS)

    def withdraw(self):
        self._end("GONE", self.rng.randrange(1, TRIALS))

    def resend(self):
        """A finisher's browser gives a restored study the answers that it lacks."""
        for person in self._one(p for p in self._under_way_here() if p.ending == "DONE"):
            self._store_ending(person)

    def give_back(self):
        asked = (p for p in self.people if p.ending == "GONE")
        for person in self._one(p for p in asked if self._status(p) == "AWAITING REVIEW"):
            self.prolific.give_back(person.submission)

    # The researcher.

    def approve(self):
        """On Prolific's site, and even somebody who withdrew, unless they have their part pay."""
        listed = "".join(self.unpasted.values())
        for person in self._one(
            p
            for p in self.people
            if self._status(p) in ("AWAITING REVIEW", "RETURNED")
            and not (self._received(p)[1] or f"{p.name}," in listed)
        ):
            self.prolific.approve_on_the_site(person.submission)

    def pay(self):
        folder, restored = self._any_copy(), self.rng.random() < 0.3
        yes, session = self.rng.random() < 0.5, self.rng.choice(self.sessions)
        self._run(prolific.pay, folder, yes=yes, restored=restored, session=session)

    def list(self):
        restored, session = self.rng.random() < 0.2, self.rng.choice([None, *self.sessions])
        self._run(payments.payments, self._any_copy(), restored=restored, session=session)

    def paste(self):
        for path in self._one(self.unpasted):
            self.prolific.paste(
                LISTINGS[2 if "session2" in path.name else 1], self.unpasted.pop(path)
            )
            self.tally["lists pasted"] += 1

    def answer_for_a_batch(self):
        """Say which of the people who are named as unconfirmed were paid."""
        folder = self._any_copy()
        said = self._run(payments.payments, folder, dry_run=True)
        for person in self._one(self._named_in(said, r"\d")):
            name, answer = person.name, partial(self._run, payments.payments, folder)
            session = person.session if len(self.sessions) > 1 else None
            if self._received(person)[1]:
                answer(paid=[name], session=session)
            else:
                self.unpasted = {p: t for p, t in self.unpasted.items() if f"{name}," not in t}
                answer(not_paid=[name], session=session)

    def change_pay(self):
        first, second = (
            {"base": self.rng.choice([2, 4, 6]), "max_bonus": self.rng.choice([0, 0.5, 2, 20])}
            for _ in range(2)
        )
        offer = first | {"sessions": dict.fromkeys(self.sessions[1:], second)}
        self.settings = self.settings.model_copy(update={"payment": Payment.model_validate(offer)})

    def wait(self):
        self.prolific.wait(self.rng.choice([2, 60, 400, 3700, 3700]))

    def copy(self):
        self._duplicate(shutil.copytree)

    def back_up(self):
        self._duplicate(lambda source, target: back_up(self._open(source), target))

    def move(self):
        source, target = self._duplicate(Path.rename)
        self.served = target if source == self.served else self.served

    def restore(self):
        """Serve some other copy from now on, which may be an old one."""
        self.served = self._any_copy(prefer_served=False)

    # The verdict.

    def _assert_nobody_got_more(self):
        for person in self.people:
            approved, bonuses = self._received(person)
            assert approved <= 1 and bonuses <= person.bonus(approved), self._story(person, "more")

    def _wind_up(self):
        """Whoever is short must be named, and following the advice must pay all that is known."""
        pay = partial(self._run, prolific.pay, self.served, is_lucky=True, yes=True)
        for _ in range(3):
            said = {session: pay(restored=True, session=session) for session in self.sessions}
            self.prolific.wait(3700)
        named = [person for n, text in said.items() for person in self._named_in(text, session=n)]
        for person in filter(self._is_short, self.people):
            assert person in named, self._story(person, "less, and is not named")
            self.tally["short and named"] += 1

        advice = "".join(said.values())
        self.unpasted, batches = {}, sorted(set(re.findall(r"--not-paid ([\d-]+)", advice)))
        if batches and len(self.sessions) > 1:  # a list can hold both
            self._run(payments.payments, self.served, is_lucky=True, not_paid=batches)
            batches = []
        for session in self.sessions:
            pay(not_paid=batches, session=session)
        self._assert_nobody_got_more()
        known = self._statuses()
        lost = self._under_way_here() + [p for p in self.people if (p.name, p.session) not in known]
        for person in filter(self._is_short, self.people):
            awaited = person.ending == "GONE" and self._status(person) == "AWAITING REVIEW"
            assert awaited or person in lost, self._story(person, "less, for no reason")
        self.tally.update(f"endings of session {p.session}" for p in self.people if p.ending)

    def _named_in(self, text, remark="", session=1):
        """A line is about the command's session unless it names one. A raise is not an omission."""
        named = {
            (name, int(found[1]) if (found := re.search(r"for session (\d)", rest)) else session)
            for name, rest in re.findall(rf"^  (id\d+)  ({remark}.*)", text, re.MULTILINE)
            if not rest.endswith(" more")
        }
        return [person for person in self.people if (person.name, person.session) in named]

    def _is_short(self, person):
        approved, bonuses = self._received(person)
        return bonuses < person.bonus(approved) or (person.ending == "DONE" and not approved)

    def _received(self, person):
        bonuses = self.prolific.bonuses_of.get(person.submission, [])
        return self.prolific.approvals_of[person.submission], sum(bonuses)

    def _story(self, person, verdict):
        return "\n".join([*self.log, f"{person} got {verdict}: {self._received(person)}"])

    # The machinery.

    def _run(self, command, folder, is_lucky=False, **options):
        rng, said, mishap = self.rng, io.StringIO(), 1 if is_lucky else self.rng.random()
        self.kill_in = rng.randrange(45) if mishap < 0.3 else None
        rates = {"pay": 0.5, "approve": 0.3, "change": 0.2} if 0.3 <= mishap < 0.6 else {}
        self.prolific.fault = lambda call: (
            rng.choice(FAULTS) if rates and rng.random() < rates.get(call, 0.03) else None
        )
        try:
            with redirect_stdout(said), redirect_stderr(io.StringIO()), suppress(typer.Exit):
                command(folder=folder, **options)
            outcome = "ran"
        except (UserError, typer.Abort, Killed) as error:
            outcome = "killed" if isinstance(error, Killed) else "stopped"
            said.write(str(error))
        self.kill_in, text = None, said.getvalue()
        self.tally[f"commands {outcome}"] += 1
        self.tally["takeovers"] += "pays from now on" in text
        self.log.append(f"{command.__name__} {options} in {folder.name} {outcome}:\n{text}")
        if "throw away" in text:
            self.unpasted = {p: t for p, t in self.unpasted.items() if p.parents[1] == folder}
        if outcome == "ran":
            written = map(Path, re.findall(r"^Wrote (.*\.csv)", text, re.MULTILINE))
            self.unpasted |= {path: path.read_text() for path in written}
        return text

    def _answer(self, *_, **__):
        """Time passes while a question waits."""
        self.rng.choice([self.approve, self.give_back, self.wait, self.paste])()
        if self.rng.random() < 0.25:
            raise typer.Abort

    def _carry(self, request):
        self._may_be_killed()
        url, token = request.url, request.headers["Authorization"]
        reply = self.prolific.respond(request.method, url.path, url.params, request.content, token)
        self._may_be_killed()
        if reply is None:
            raise httpx.ReadError("Hung up.")
        return httpx.Response(reply[0], headers=reply[1], content=reply[2])

    def _may_be_killed(self):
        if self.kill_in is not None:
            self.kill_in -= 1
            if self.kill_in < 0:
                self.kill_in = None
                raise Killed

    def _open(self, folder):
        """Keeping each folder's engine saves compiling every query again."""
        study = Study(folder, self.settings, self.engines[folder].url)
        vars(study)["engine"] = self.engines[folder]
        return study

    def _any_copy(self, prefer_served=True):
        if prefer_served and self.rng.random() < 0.5:
            return self.served
        return self.rng.choice([folder for folder in self.folders if folder.exists()])

    def _duplicate(self, how):
        """Into another folder, which may be the live study's. Its contents are lost."""
        source = self._any_copy()
        target = self.rng.choice([folder for folder in self.folders if folder != source])
        self.log.append(f"from {source.name} to {target.name}")
        self.engines[source].dispose()
        self._clear(target)
        how(source, target)
        self.unpasted = {path: t for path, t in self.unpasted.items() if path.parents[1] != target}
        return source, target

    def _clear(self, folder):
        self.engines[folder].dispose()
        shutil.rmtree(folder, ignore_errors=True)

    def _one(self, candidates):
        candidates = [*candidates]
        return self.rng.sample(candidates, min(1, len(candidates)))

    def _status(self, person):
        return self.prolific.submissions[person.submission]["status"]

    def _statuses(self):
        """By name and session, their id and status in the copy that is served."""
        with self.engines[self.served].connect() as db:
            rows = db.execute(participants.join(identities).select()).all()
            came = {row.participant: row for row in db.execute(later_identities.select())}
        found = {(row.recruiter_id, 1): (row.participant, row.status) for row in rows}
        for row in (row for row in rows if row.participant in came):
            under_way = row.status == "finished" and not came[row.participant].finished_at
            found[row.recruiter_id, 2] = row.participant, "active" if under_way else row.status
        return found

    def _under_way_here(self):
        active = {key for key, (_, status) in self._statuses().items() if status == "active"}
        return [person for person in self.people if (person.name, person.session) in active]

    def _between_sessions(self):
        return sorted(
            (name, who)
            for (name, _), (who, status) in self._statuses().items()
            if status == "finished" and name in self.may_return
        )

    def _take_place(self, person):
        self.people.append(person)
        listing = LISTINGS[person.session]
        self.prolific.add_submission(listing, person.name, "ACTIVE", person.submission)

    def _end(self, code, answered):
        for person in self._one(p for p in self._under_way_here() if not p.ending):
            person.ending, person.answered = code, answered
            person.hits = self.rng.randint(0, answered)
            self._store_ending(person)
            self.prolific.hand_in(person.submission, f"{code}{person.session}")

    def _store_ending(self, person):
        engine, (who, _) = self.engines[self.served], self._statuses()[person.name, person.session]
        share, row = person.hits / TRIALS, update(participants).filter_by(id=who)
        with transaction(engine) as db:
            db.execute(row.values(answered=TRIALS * (person.session - 1) + person.answered))
            if person.ending == "DONE" and person.session == 1:
                db.execute(row.values(status="finished", finished_at=time()))
                db.execute(update(identities).filter_by(participant=who).values(hit_rate=share))
            elif person.ending == "DONE":
                change_session(db, who, 2, finished_at=time())
                change_later_identity(db, who, 2, finished_at=time(), hit_rate=share)
        if person.ending == "GONE":
            withdraw(engine, who)
            with transaction(engine) as db:
                db.execute(update(early_exits).filter_by(participant=who).values(share_hit=share))
