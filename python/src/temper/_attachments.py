"""Reads the files that a recipe names, as common/spec/attachments.cc does."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from temper._errors import InvalidArgument
from temper._files import find, read_file

_MAX_BYTES = 8 << 20
_MAX_TRAINER_FILES = 200


def gather_attachments(
    recipe: dict[str, Any], overrides: dict[str, Any], folder: Path
) -> dict[str, bytes]:
    """Returns the files by the recipe's names for them, which are relative to `folder`."""
    files = {}
    for key in ("replay", "kl"):
        name = find(recipe, key, "file")
        if isinstance(name, str) and (name := name.strip()):
            # As with --set, a name in an override is relative to the working folder.
            start = Path() if find(overrides, key, "file") else folder
            files[name] = read_file(start / name, _MAX_BYTES, f"{key}.file")
    count = size = 0
    for name in _trainer_files(find(recipe, "trainer"), folder):
        if name in files:
            continue
        files[name] = read_file(folder / name, _MAX_BYTES, "trainer")
        count += 1
        size += len(files[name])
        if count > _MAX_TRAINER_FILES or size > _MAX_BYTES:
            raise InvalidArgument(
                f"trainer: a trainer has at most {_MAX_TRAINER_FILES} files, of "
                f"{_MAX_BYTES >> 20} MiB in all"
            )
    return files


def _trainer_files(trainer: object, folder: Path) -> Iterator[str]:
    """Yields the command's words that are files, and all that is at or below each of `files`."""
    listed = _names(find(trainer, "files"), "[, ]")
    for name in listed + _names(find(trainer, "command"), "[ \n]"):
        if os.path.isfile(folder / name):
            yield name
    for name in listed:
        for parent, folders, files in os.walk(folder / name):
            folders[:] = filter(_is_visible, folders)
            paths = (Path(parent, file) for file in files if _is_visible(file))
            yield from (path.relative_to(folder).as_posix() for path in paths if path.is_file())


def _names(node: object, separators: str) -> list[str]:
    """The words of a list or a text, less those that would name something outside the folder."""
    words = node if isinstance(node, list) else re.split(separators, str(node or ""))
    names = [posixpath.normpath(text) for word in words if (text := str(word).strip())]
    return [name for name in names if name.split("/")[0] not in ("", "..")]


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__pycache__"
