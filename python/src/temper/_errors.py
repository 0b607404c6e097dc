"""The CLI's errors as exceptions: a class for each gRPC code that a caller can act on."""

from collections.abc import Sequence

from grpc import StatusCode

from temper._records import Pr


class TemperError(Exception):
    """Any error. Its text is what the CLI prints after `temper:`, and `code` is its gRPC code."""

    code = StatusCode.UNKNOWN


class InvalidArgument(TemperError, ValueError):
    """A recipe, an argument or an environment variable is wrong."""

    code = StatusCode.INVALID_ARGUMENT


class NotFound(TemperError, LookupError):
    """There is no such PR, campaign or file."""

    code = StatusCode.NOT_FOUND


class AlreadyExists(TemperError):
    """The name is taken. A repeated recipe is no error: see `Pr.duplicate`."""

    code = StatusCode.ALREADY_EXISTS


class Unauthenticated(TemperError):
    """The token is unknown or revoked."""

    code = StatusCode.UNAUTHENTICATED


class PermissionDenied(TemperError):
    """The token's role does not allow this, or a file may not be read."""

    code = StatusCode.PERMISSION_DENIED


class ResourceExhausted(TemperError):
    """A quota or a rate limit is used up."""

    code = StatusCode.RESOURCE_EXHAUSTED


class FailedPrecondition(TemperError):
    """The campaign or PR is in no state for this."""

    code = StatusCode.FAILED_PRECONDITION


class Unavailable(TemperError):
    """No coordinator answers."""

    code = StatusCode.UNAVAILABLE


class Unimplemented(TemperError):
    """The coordinator is too old for this."""

    code = StatusCode.UNIMPLEMENTED


class DeadlineExceeded(TemperError, TimeoutError):
    """A call or a wait ran out of time. The PRs keep running."""

    code = StatusCode.DEADLINE_EXCEEDED


class Aborted(TemperError):
    """The work stopped before its end."""

    code = StatusCode.ABORTED


class PrFailed(Aborted):
    """A PR failed or was cancelled. `prs` has all that were waited for, scored or not."""

    def __init__(self, message: str, prs: Sequence[Pr] = ()) -> None:
        super().__init__(message)
        self.prs = list(prs)


def error_of(code: StatusCode, message: str) -> TemperError:
    kinds = {
        kind.code: kind for kind in TemperError.__subclasses__() if kind.__module__ == __name__
    }
    error = kinds.get(code, TemperError)(message)
    error.code = code
    return error
