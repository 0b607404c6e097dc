"""Turns a dict or a file into a submission. Only the coordinator judges the recipe itself."""

import contextlib
import enum
import json
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from temper._attachments import gather_attachments
from temper._errors import InvalidArgument
from temper._files import find, key_name, parse_document, read_file
from temper.v1 import client_service_pb2 as api

Recipe = Mapping[str, Any] | str | os.PathLike[str]

_PROSE = ("title", "hypothesis", "idea")


def submission_of(
    recipe: Recipe, overrides: Mapping[str, Any], folder: Path | None
) -> api.SubmitRequest:
    request = api.SubmitRequest()
    keys: dict[str, Any] = {}
    if isinstance(recipe, Mapping):
        folder = folder or Path()
        keys = _plain(recipe, "", folder)
        request.recipe.name = "recipe"
        request.recipe.content = json.dumps(keys).encode()
    elif isinstance(recipe, str | os.PathLike):
        path = Path(recipe)
        folder = folder or path.parent
        request.recipe.name = str(path)
        request.recipe.content = read_file(path)
        # The coordinator's reader is more lenient, and explains a mistake better.
        with contextlib.suppress(InvalidArgument):
            keys = parse_document(path, request.recipe.content)
    else:
        raise InvalidArgument(f"found a {type(recipe).__name__}; a recipe is a dict or a file name")

    changes: dict[str, Any] = {}
    for key, given in overrides.items():
        value = _plain(given, key, folder)
        as_typed = key_name(key) in _PROSE
        text = str(value or "") if as_typed else json.dumps(value, ensure_ascii=False)
        request.overrides.append(f"{key}={text}")
        _set_path(keys, key, value)
        _set_path(changes, key, value)
    for name, content in gather_attachments(keys, changes, folder).items():
        request.attachments.add(name=name, content=content)
    return request


def _plain(value: object, key: str, folder: Path) -> Any:
    """Returns `value` in JSON's types, with dotted keys nested. `key` is its own dotted key."""
    if isinstance(value, enum.Enum):
        return _plain(value.value, key, folder)
    if value is None or value is pd.NA:
        return None
    if isinstance(value, np.floating | Decimal):
        return float(str(value))  # float(np.float32(1e-4)) would be 9.999999747e-05.
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, os.PathLike):
        return _file_name(Path(value), key, folder)
    if isinstance(value, Mapping | pd.Series):
        result: dict[str, Any] = {}
        # Dotted keys go last, so that {**base, "lora.rank": 8} changes the base's `lora`.
        for name, item in sorted(value.items(), key=lambda entry: str(entry[0]).count(".")):
            _set_path(result, str(name), _plain(item, f"{key}.{name}".lstrip("."), folder))
        return result
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return _plain(value[()], key, folder)
    if isinstance(value, np.bool_ | np.integer):
        return value.item()
    if hasattr(value, "__array__") and not isinstance(value, np.ndarray | np.generic):
        return _plain(np.asarray(value), key, folder)  # Such as a tensor.
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        items = sorted(value) if isinstance(value, set | frozenset) else value
        return [_plain(item, key, folder) for item in items]
    raise InvalidArgument(
        f"{key}: found a {type(value).__name__}; expected a number, text, a list or a dict"
    )


def _file_name(path: Path, key: str, folder: Path) -> str:
    """A trainer sees only its own folder, so its files need names that are relative to that."""
    if key_name(key).split(".")[0] != "trainer" or not path.is_absolute():
        return path.as_posix()
    for root in (folder.absolute(), folder.resolve()):
        if path.is_relative_to(root):
            return path.relative_to(root).as_posix()
    raise InvalidArgument(
        f"{key}: {path} is outside {folder.absolute()}; pass the trainer's folder as `folder=`"
    )


def _set_path(root: dict[str, Any], path: str, value: object) -> None:
    """Sets a dotted key. None removes it, and with it a map that it leaves empty."""
    first, _, rest = path.partition(".")
    name = next((k for k in root if key_name(str(k)) == key_name(first)), first)
    if rest:
        inner = find(root, key_name(first)) or {}
        if not isinstance(inner, dict):
            if value is None:
                return
            raise InvalidArgument(
                f"{path}: {first} is one value; set all of it, as {first}={{{rest}: ...}}"
            )
        _set_path(inner, rest, value)
        value = inner or None
    if value is None:
        root.pop(name, None)
    else:
        root[name] = value
