"""The refusals that callers handle, and not only show."""

from typing import Any

from orecast.messages import InputError, Message


class NoValuesError(InputError):
    """A column is there but blank, as a slow series often is in an export of recent rows."""


class AmbiguityError(InputError):
    """A file can be read in several ways, and its owner must say which.

    Args:
        key: The message for someone who edits a study.
        question: The key of the same as a question, for someone who chooses among `answers`.
        setting: The reading key that settles it.
        answers: What each of the key's values means.
    """

    def __init__(self, key: str, question: str, setting: str, answers: dict[str, Message], /, **values: Any) -> None:
        super().__init__(key, **values)
        self.question = Message(question, **values)
        self.setting = setting
        self.answers = answers
