"""Typed access to the keys of one row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..errors import RowError, unknown


@dataclass(frozen=True)
class Keys:
    values: dict[str, object]

    def allow(self, *valid: str) -> None:
        for key in self.values:
            if key not in valid:
                raise RowError(key, unknown("key", key, valid))

    def required(self, key: str) -> object:
        if key not in self.values:
            raise RowError(None, f"the key {key!r} is missing")
        return self.values[key]

    def text(self, key: str) -> str:
        value = self.required(key)
        if not isinstance(value, str):
            raise RowError(key, f"{key!r} must be a string")
        return value

    def texts(self, key: str) -> list[str]:
        value = self.values.get(key, [])
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise RowError(key, f'{key!r} must be a list of strings, as in {key} = ["a"]')
        return value

    def one_or_more(self, key: str) -> list[str]:
        return self.texts(key) if isinstance(self.required(key), list) else [self.text(key)]

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        if not isinstance(value, bool):
            raise RowError(key, f"{key!r} must be true or false")
        return value

    def choice(self, key: str, valid: Iterable[str], default: str | None = None) -> str:
        word = default if default and key not in self.values else self.text(key)
        if word not in valid:
            raise RowError(key, unknown(key, word, valid))
        return word

    def choices(
        self, key: str, what: str, valid: Iterable[str], default: Sequence[str]
    ) -> list[str]:
        """A list of distinct valid words. Numbers count as their digits."""
        value = self.values.get(key, list(default))
        if not isinstance(value, list) or not value:
            raise RowError(
                key, f"{key!r} must be a list that is not empty, such as {list(default)}"
            )
        words = [str(item) for item in value]
        for k, word in enumerate(words):
            if word not in valid:
                raise RowError(key, unknown(what, word, valid))
            if word in words[:k]:
                raise RowError(key, f"{word!r} is listed twice")
        return words
