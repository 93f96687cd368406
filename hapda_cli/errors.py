"""Failures that a user can act on. Each message is one sentence that names the place and the cause."""


class HapdaError(Exception):
    """The run cannot go on."""

    exit_status = 3


class UsageError(HapdaError):
    """The options ask for something that cannot be done."""

    exit_status = 2


class InputError(HapdaError):
    """A file or record cannot be read."""


class ModelError(HapdaError):
    """A model, adapter or endpoint is missing, unreachable or unsuitable."""


def cause_of(error: BaseException) -> str:
    """The opening of a library's message, to quote inside one of ours."""
    return str(error).strip().partition("\n")[0][:200].rstrip(". ") or type(error).__name__
