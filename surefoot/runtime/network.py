"""Tell a lost connection from an ordinary error, whichever client library raised it."""

import errno
from collections.abc import Iterator

# By package, the classes whose instances mean that no whole answer came. So none of these need be imported.
_HTTPX = {"TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError", "DecodingError"}
_SDK = {"APIConnectionError"}
_LOST = {
    "builtins": {"TimeoutError", "ConnectionError"},
    "socket": {"gaierror", "herror"},
    "ssl": {"SSLEOFError", "SSLZeroReturnError", "SSLSyscallError"},
    "http": {"IncompleteRead", "BadStatusLine"},
    "asyncio": {"IncompleteReadError"},
    "subprocess": {"TimeoutExpired"},
    "multiprocessing": {"TimeoutError"},
    "smtplib": {"SMTPServerDisconnected", "SMTPConnectError"},
    "aiohttp": {"ClientConnectionError", "ClientPayloadError"},
    "anyio": {"ClosedResourceError", "BrokenResourceError", "EndOfStream", "IncompleteRead"},
    "asyncpg": {"PostgresConnectionError", "OperatorInterventionError"},
    "botocore": {"ConnectionError", "HTTPClientError"},
    "google": {"DeadlineExceeded", "ServerError"},
    "pymongo": {"ConnectionFailure", "WTimeoutError"},
    "redis": {"ConnectionError", "TimeoutError"},
    "requests": {"Timeout", "ConnectionError", "ChunkedEncodingError", "ContentDecodingError"},
    "urllib3": {"TimeoutError", "ProtocolError", "MaxRetryError"},
    "websockets": {"ConnectionClosed"},
    **dict.fromkeys(["httpx", "httpx2", "httpcore", "httpcore2"], _HTTPX),
    **dict.fromkeys(["openai", "anthropic", "stripe"], _SDK),
}
_LOST_ERRNO = {errno.ENETDOWN, errno.ENETUNREACH, errno.ENETRESET, errno.EHOSTDOWN, errno.EHOSTUNREACH}
_LOST_MYSQL = {2002, 2003, 2006, 2013, 2055}
_LOST_SQLSTATE = ("08", "57P", "40003")  # a broken connection, a server going down, "completion unknown"
_LOST_GRPC = {"UNAVAILABLE", "DEADLINE_EXCEEDED", "INTERNAL", "UNKNOWN"}
_NOT_ATTEMPTED = {501, 505}


def causes(error: BaseException) -> Iterator[BaseException]:
    """The error and what it wraps."""
    pending, seen = [error], set()
    while pending:
        error = pending.pop()
        if id(error) not in seen:
            seen.add(id(error))
            yield error
            inner = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
            nested = [inner, getattr(error, "reason", None), getattr(error, "orig", None)]
            nested += error.exceptions if isinstance(error, BaseExceptionGroup) else []
            pending += [item for item in nested if isinstance(item, BaseException)]


def status_code(error: BaseException) -> int | None:
    """The HTTP status that an error carries, wherever its library keeps it."""
    response = getattr(error, "response", None)
    statuses = [getattr(error, "status_code", None), getattr(response, "status_code", None)]
    statuses += [getattr(error, "status", None), getattr(error, "http_status", None)]
    if isinstance(response, dict):
        statuses.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((status for status in statuses if isinstance(status, int)), None)


def lost_contact(error: BaseException) -> bool:
    """True if the other side may or may not have done the work."""
    return any(_is_lost(cause) or _is_server_failure(cause) for cause in causes(error))


def _is_server_failure(error: BaseException) -> bool:
    """A server, or a proxy before it, can fail after the work is committed."""
    status = status_code(error) or 0
    return status == 408 or (500 <= status < 600 and status not in _NOT_ATTEMPTED)


def _is_lost(error: BaseException) -> bool:
    if isinstance(error, OSError) and error.errno in _LOST_ERRNO:
        return True
    for kind in type(error).__mro__:
        package = kind.__module__.partition(".")[0]
        if kind.__name__ in _LOST.get(package, ()) or _has_lost_code(error, package, kind.__name__):
            return True
    return False


def _has_lost_code(error: BaseException, package: str, kind: str) -> bool:
    """These libraries have one class for many errors, and a code that tells them apart."""
    match package, kind:
        case "psycopg" | "psycopg2", "OperationalError" | "InterfaceError":
            state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None)
            return state is None or state.startswith(_LOST_SQLSTATE)
        case "pymysql" | "MySQLdb" | "mysql", "OperationalError" | "InterfaceError":
            return any(code in error.args[:1] for code in _LOST_MYSQL)
        case "pyodbc", "Error":
            return str(error.args[0] if error.args else "").startswith(_LOST_SQLSTATE)
        case "grpc", "RpcError" if hasattr(error, "code"):
            return error.code().name in _LOST_GRPC
    return False
