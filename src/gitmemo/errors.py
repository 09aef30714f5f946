"""Failures that a user can act on. Anything else is a bug."""


class GitmemoError(Exception):
    """Says what went wrong; `hint` says what to do next."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class InvalidError(GitmemoError):
    """A value that the format does not allow, with its field or line where known."""

    def __init__(self, message: str, hint: str = "", *, field: str = "", line: int = 1) -> None:
        super().__init__(message, hint)
        self.field = field
        self.line = line


class NotFoundError(GitmemoError):
    """No memory has that id."""


class PinnedError(GitmemoError):
    """The change needs the memory to be unpinned first."""


class SecretError(GitmemoError):
    """The text holds what looks like a credential."""


class ReviewNeededError(InvalidError):
    """An agent tried to change what every agent on the team is told, which takes a person."""


class BusyError(GitmemoError):
    """Another process holds a lock."""


class GitError(GitmemoError):
    """A local git command failed."""


class RemoteError(GitmemoError):
    """The remote could not be reached, or refused."""


class ModelError(GitmemoError):
    """The model could not be asked, or gave no usable answer."""
