"""Reads local files, with the CLI's limits and errors."""

from pathlib import Path
from typing import Any

import yaml

from temper._errors import InvalidArgument, NotFound, PermissionDenied, TemperError

MAX_DOCUMENT_BYTES = 1 << 20


def read_file(path: Path, max_bytes: int = MAX_DOCUMENT_BYTES, where: str = "") -> bytes:
    """Returns the file's bytes. An error starts with `where`, which says what named the file."""
    start = f"{where}: " if where else ""
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except IsADirectoryError:
        raise InvalidArgument(f"{start}{path} is a folder; name a file") from None
    except PermissionError as error:
        raise PermissionDenied(f"{start}cannot open {path}: {error.strerror}") from None
    except OSError as error:
        kind = NotFound if isinstance(error, FileNotFoundError) else TemperError
        raise kind(f"{start}cannot open {path}: {error.strerror}") from None
    if len(content) > max_bytes:
        raise InvalidArgument(f"{start}{path} is larger than the limit of {max_bytes // 1024} KiB")
    return content


def key_name(key: str) -> str:
    """Temper reads `Batch-Size` as `batch_size`."""
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def parse_document(path: Path, content: bytes) -> dict[str, Any]:
    """Parses YAML or JSON. As in Temper's own reader, `007` and `no` stay text."""
    try:
        document = yaml.load(content, _TextLoader)
    except yaml.YAMLError as error:
        raise InvalidArgument(f"{path}: not valid YAML or JSON: {error}") from None
    if not isinstance(document, dict | None):
        raise InvalidArgument(f"{path}: expected lines of `key: value`")
    return document or {}


def find(node: object, *keys: str) -> Any:
    """Returns the value under nested keys, however they are spelled, or None."""
    for key in keys:
        entries = node.items() if isinstance(node, dict) else ()
        node = next((value for name, value in entries if key_name(str(name)) == key), None)
    return node


class _TextLoader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(":null")]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
