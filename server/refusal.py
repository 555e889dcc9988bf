"""A request that the server turns down, and changes nothing for."""

from http import HTTPStatus

from server.words import Words
from study.errors import UserError


class Refusal(UserError):
    """`reason` is a key of `words.toml`, such as "refusals.bad_link", and `values` fill it in."""

    def __init__(self, status: HTTPStatus, reason: str, **values: object) -> None:
        self.status, self.reason, self.values = status, reason, values
        super().__init__(self.in_words(Words()))

    def in_words(self, words: Words) -> str:
        return words.say(self.reason, **self.values)
