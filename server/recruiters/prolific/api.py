"""Prolific's API: one method for each call that we make.

The token lives only in this client's headers. It follows no redirect, and no error repeats it.
"""

import os
import re
from collections.abc import Sequence
from http import HTTPStatus
from itertools import count
from time import sleep
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

import httpx
from pydantic import BaseModel, ValidationError

from server.payments.reconciliation import Submission, read_status
from server.recruiters.prolific import api_url
from study.errors import UserError

MAX_APPROVALS = 1000
PAGE_SIZE = 200
RETRY_SECONDS = (1, 2, 4, 8, 16, 32)
"""Prolific publishes no rate limit. Together these outlast one that is counted by the minute."""
LONGEST_WAIT_SECONDS = 120

REFUSALS = (400, 401, 402, 403, 404, 405, 422, 429)
"""Statuses that mean that nothing was done. After any other failure, something may have been."""

R = TypeVar("R", bound=BaseModel)


class ProlificError(UserError):
    """A call failed, and may all the same have taken effect."""


class NotDone(ProlificError):
    """A call certainly had no effect: Prolific turned it down, or was never reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class CodeAction(BaseModel):
    action: str


class CompletionCode(BaseModel):
    code: str | None = None
    actions: list[CodeAction] = []


class Listing(BaseModel):
    """A study, as Prolific holds it."""

    id: str
    status: str
    reward: float
    """In cents."""
    total_available_places: int
    internal_name: str | None = None
    description: str | None = None
    external_study_url: str | None = None
    completion_codes: list[CompletionCode] = []
    is_external_study_url_secure: bool | None = None
    filters: list[dict[str, Any]] | None = None

    @property
    def is_draft(self) -> bool:
        return self.status == "UNPUBLISHED"

    @property
    def is_changing(self) -> bool:
        return self.status in ("PROCESSING", "PUBLISHING")

    @property
    def has_stopped(self) -> bool:
        """Whether it filled or was stopped, after which no place reopens by itself."""
        return self.status in ("AWAITING REVIEW", "COMPLETED")


class Amount(BaseModel):
    amount: float = 0
    """In cents."""
    currency: str = ""


class Cost(BaseModel):
    """What a study's rewards will cost once every place is taken."""

    rewards: Amount
    fees: Amount = Amount()
    tax: Amount = Amount()

    def with_fees(self, cents: float) -> float:
        """What it costs to pay people this much, at this account's rate of fees and tax."""
        return cents * (1 + (self.fees.amount + self.tax.amount) / (self.rewards.amount or 1))


class BulkBonus(BaseModel):
    """Bonuses that are set up, and not yet paid."""

    id: str
    total_amount: float
    """In cents, with fees and tax."""


class _CostReply(BaseModel):
    rewards: Cost


class _Listed(BaseModel):
    """A study or a submission, as a list of them shows it."""

    id: str
    internal_name: str | None = None
    study_code: str | None = None
    return_requested: str | None = None
    participant_id: str | None = None
    status: str | None = None


class _Page(BaseModel):
    results: list[_Listed]


class _Detail(BaseModel):
    bonus_payments: list[float] | None = None


class _InProject(BaseModel):
    project: str | None = None


class _Project(BaseModel):
    workspace: str


class _Group(BaseModel):
    id: str


class _Member(BaseModel):
    participant_id: str


class _Members(BaseModel):
    results: list[_Member]


class ProlificApi:
    def __init__(self) -> None:
        self._token, address = os.environ.get("PROLIFIC_TOKEN", "").strip(), urlsplit(api_url())
        if not re.fullmatch(r"[!-~]+", self._token):
            raise UserError(
                "Set PROLIFIC_TOKEN to an API token from your Prolific account, and nothing else."
                " It can spend your money, so keep it out of the study's folder."
            )
        local = address.scheme == "http" and address.hostname in ("127.0.0.1", "localhost", "::1")
        if address.scheme != "https" and not local:
            raise UserError(
                "PROLIFIC_API_URL should start with https://, to keep the token secret."
            )
        headers = {"Authorization": f"Token {self._token}"}
        self._client = httpx.Client(base_url=api_url(), headers=headers, timeout=60)

    def close(self) -> None:
        self._client.close()

    def find_draft(self, mark: str) -> str | None:
        """The id of a draft with `mark` in its internal name."""
        drafts = self._all_pages("studies/", {"state": "UNPUBLISHED"})
        return next((draft.id for draft in drafts if mark in (draft.internal_name or "")), None)

    def create(self, fields: dict[str, Any]) -> Listing:
        return self._read(Listing, "POST", "studies/", json=fields, once=True)

    def listing(self, study_id: str) -> Listing:
        """This waits about a minute for a status that is changing."""
        waits = iter(RETRY_SECONDS)
        while True:
            listing = self._read(Listing, "GET", f"studies/{study_id}/")
            if not listing.is_changing or (wait := next(waits, None)) is None:
                return listing
            sleep(wait)

    def change(self, study_id: str, fields: dict[str, Any]) -> Listing:
        return self._read(Listing, "PATCH", f"studies/{study_id}/", json=fields)

    def cost(self, study_id: str) -> Cost:
        projected = {"is_projected": "true"}
        return self._read(_CostReply, "GET", f"studies/{study_id}/cost/", params=projected).rewards

    def transition(self, study_id: str, action: Literal["PUBLISH", "START"]) -> None:
        self._request("POST", f"studies/{study_id}/transition/", json={"action": action})

    def project_of(self, study_id: str) -> str | None:
        return self._read(_InProject, "GET", f"studies/{study_id}/").project

    def create_group(self, project: str, name: str) -> str:
        """The id of a new, empty participant group in that project's workspace."""
        workspace = self._read(_Project, "GET", f"projects/{project}/").workspace
        body = {"workspace_id": workspace, "name": name}
        return self._read(_Group, "POST", "participant-groups/", json=body, once=True).id

    def members(self, group: str) -> list[str]:
        found = self._read(_Members, "GET", f"participant-groups/{group}/participants/")
        return [member.participant_id.lower() for member in found.results]

    def add_members(self, group: str, prolific_ids: Sequence[str]) -> None:
        body = {"participant_ids": list(prolific_ids)}
        self._request("POST", f"participant-groups/{group}/participants/", json=body)

    def remove_members(self, group: str, prolific_ids: Sequence[str]) -> None:
        body = {"participant_ids": list(prolific_ids)}
        self._request("DELETE", f"participant-groups/{group}/participants/", json=body)

    def submissions(self, study_id: str) -> list[Submission]:
        """This waits about a minute for those whose status is changing when it first looks."""
        found = self._submissions_now(study_id)
        changing = {submission.id for submission in found if submission.is_changing}
        for wait in RETRY_SECONDS:
            if not any(each.is_changing and each.id in changing for each in found):
                break
            sleep(wait)
            found = self._submissions_now(study_id)
        return found

    def bonuses_paid(self, submission_id: str) -> list[int]:
        """In cents. One that was asked for in the last few minutes may be missing."""
        paid = self._read(_Detail, "GET", f"submissions/{submission_id}/").bonus_payments
        return [round(cents) for cents in paid or []]

    def approve(self, submission_ids: Sequence[str]) -> None:
        body = {"submission_ids": list(submission_ids)}
        self._request("POST", "submissions/bulk-approve/", json=body)

    def set_up_bonuses(self, study_id: str, lines: str) -> BulkBonus:
        body = {"study_id": study_id, "csv_bonuses": lines.strip()}
        return self._read(BulkBonus, "POST", "submissions/bonus-payments/", json=body)

    def pay_bonuses(self, bulk: BulkBonus) -> None:
        """Sending this twice pays twice."""
        self._request("POST", f"bulk-bonus-payments/{bulk.id}/pay/", once=True)

    def _submissions_now(self, study_id: str) -> list[Submission]:
        """Oldest first, so that a newcomer cannot push anybody across the edge of a page."""
        return [
            Submission(
                each.participant_id or "",
                read_status(each.status or ""),
                each.id,
                each.study_code or "",
                bool(each.return_requested),
            )
            for each in self._all_pages(
                "submissions/", {"study": study_id, "ordering": "started_at"}
            )
        ]

    def _all_pages(self, path: str, query: dict[str, Any]) -> list[_Listed]:
        found: dict[str, _Listed] = {}
        page_size = 0  # which may be less than we asked for
        for page in count(1):
            listed = self._page(path, query | {"page_size": PAGE_SIZE}, page)
            new = {each.id: each for each in listed if each.id not in found}
            found |= new
            if not new or len(listed) < page_size:
                break
            page_size = len(listed)
        return list(found.values())

    def _page(self, path: str, query: dict[str, Any], page: int) -> list[_Listed]:
        """Nothing describes what follows the last page, so a 400 or 404 twice is the end."""
        for _ in range(2):
            try:
                return self._read(_Page, "GET", path, params=query | {"page": page}).results
            except NotDone as error:
                if page == 1 or error.status not in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                    raise
        return []

    def _read(self, kind: type[R], method: str, path: str, **options: Any) -> R:
        try:
            return kind.model_validate_json(self._request(method, path, **options).content)
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"])) or "the whole reply"
            raise ProlificError(
                f"Cannot read Prolific's reply to {method} {path} ({where}: {problem['msg']})."
            ) from None

    def _request(
        self, method: str, path: str, once: bool = False, **options: Any
    ) -> httpx.Response:
        """A passing fault is tried again. For a call that must act only `once`, only a 429 is."""
        waits = iter(RETRY_SECONDS)
        while True:
            try:
                reply = self._client.request(method, path, **options)
            except httpx.HTTPError as error:
                failure, asked = self._unanswered(error), ""
            else:
                if reply.is_success:
                    return reply
                failure, asked = self._failed(reply, path), reply.headers.get("Retry-After", "")
                if not reply.is_server_error and reply.status_code != HTTPStatus.TOO_MANY_REQUESTS:
                    raise failure
            was_busy = (
                isinstance(failure, NotDone) and failure.status == HTTPStatus.TOO_MANY_REQUESTS
            )
            if (once and not was_busy) or (wait := next(waits, None)) is None:
                raise failure
            sleep(min(int(asked), LONGEST_WAIT_SECONDS) if asked.isdecimal() else wait)

    def _unanswered(self, error: httpx.HTTPError) -> ProlificError:
        if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
            return NotDone(f"Cannot reach Prolific at {api_url()}: {self._hide(str(error))}.")
        return ProlificError(f"Prolific's reply never came ({type(error).__name__}).")

    def _failed(self, reply: httpx.Response, path: str) -> ProlificError:
        status, said = reply.status_code, " ".join(self._hide(reply.text).split())[:600]
        message = f"Prolific answered {status} to {reply.request.method} {path}: {said}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            message += " Check that PROLIFIC_TOKEN is a token of the account that owns the study."
        return NotDone(message, status) if status in REFUSALS else ProlificError(message)

    def _hide(self, text: str) -> str:
        return text.replace(self._token, "[the token]")
