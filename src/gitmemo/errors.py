"""These errors are failures that a user can act on. Any other exception is a bug."""


class GitmemoError(Exception):
    """The `message` says what went wrong, and the `hint` says what to do next."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class InvalidError(GitmemoError):
    """The format does not allow a value. The error names its field or line where known."""

    def __init__(self, message: str, hint: str = "", *, field: str = "", line: int = 1) -> None:
        super().__init__(message, hint)
        self.field = field
        self.line = line


class NoProjectError(GitmemoError):
    """The call needs a project, and its folder is in none."""


class NotFoundError(GitmemoError):
    """No memory has that id."""


class VanishedError(NotFoundError):
    """A memory left its store between being found and being changed, as a push may make it."""


class ChangedError(GitmemoError):
    """A decision was about something that has changed since it was shown."""


class PinnedError(GitmemoError):
    """The change needs the memory to be unpinned first."""


class SecretError(GitmemoError):
    """The text holds what looks like a credential."""


class ReviewNeededError(InvalidError):
    """An agent tried to do what takes a person, and what no proposal can stand for."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "Ask the user to run this in their own terminal.")


class BusyError(GitmemoError):
    """Another process holds a lock."""


class GitError(GitmemoError):
    """A local git command failed."""


class RemoteError(GitmemoError):
    """The remote could not be reached, or refused."""


class LargePullError(RemoteError):
    """A pull would add so much that the user has to agree first."""


class ModelError(GitmemoError):
    """The model could not be asked, or gave no usable answer."""


class Note(str):
    """A Note is a notice that only says what was done. Any other notice is a warning."""

    __slots__ = ()
