"""Finds the coordinator and a token for it, as FindEndpoint in common/base/home.cc does."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from temper._errors import InvalidArgument, TemperError, Unavailable
from temper._files import read_file


@dataclass(frozen=True)
class Endpoint:
    address: str
    token: str = field(repr=False)
    authority: bytes | None = field(default=None, repr=False)  # PEM. None trusts the defaults.


def find_endpoint(
    server: str | None, token: str | None, ca: str | os.PathLike[str] | None
) -> Endpoint:
    """Each argument that is given takes the place of its environment variable."""
    address = (server or os.getenv("TEMPER_SERVER", "")).strip()
    token = (token or os.getenv("TEMPER_TOKEN", "")).strip()
    if not token and (file := os.getenv("TEMPER_TOKEN_FILE")):
        token = _text(read_file(Path(file), 4096, "TEMPER_TOKEN_FILE"))
    if not re.fullmatch("[!-~]*", token):
        raise InvalidArgument("TEMPER_TOKEN has characters that no token has")
    if not address:
        return _local_endpoint(token)
    if not token:
        raise InvalidArgument(
            "TEMPER_SERVER is set but TEMPER_TOKEN is not; an admin makes one with "
            "`temper token create`"
        )
    ca = ca or os.getenv("TEMPER_CA")
    if not ca:
        return Endpoint(address, token)
    if not address.startswith("tls://"):
        raise InvalidArgument("TEMPER_CA is set, so TEMPER_SERVER must start with tls://")
    return Endpoint(address, token, read_file(Path(ca), 64 << 20, "TEMPER_CA"))


def _local_endpoint(token: str) -> Endpoint:
    state = Path(os.getenv("XDG_STATE_HOME", ""))
    if not state.is_absolute():
        state = Path.home() / ".local/state"
    home = Path(os.getenv("TEMPER_HOME") or state / "temper").absolute()
    if not os.path.exists(home / "address") and os.path.exists(home / "demo/address"):
        home /= "demo"
    try:
        address = _text(read_file(home / "address"))
    except TemperError:
        raise Unavailable(
            f"no coordinator is running in {home}; start one with `temper up`, or set "
            "TEMPER_SERVER and TEMPER_TOKEN"
        ) from None
    return Endpoint(address, token or _text(read_file(home / "admin.token")))


def _text(content: bytes) -> str:
    return content.decode(errors="replace").strip()
