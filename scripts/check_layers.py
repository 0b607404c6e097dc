"""Fails on an include that goes the wrong way, or a source outside its layer's namespace.

usage: check_layers.py LAYERS_FILE SOURCE...

cmake/layers.cmake writes the first file, from the folders' CMakeLists.txt.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PRODUCT = ("client/", "common/", "coordinator/", "worker/")
OURS = (*PRODUCT, "benchmarks/", "tests/")


@dataclass
class Layer:
    folder: str
    namespace: str
    usable: set[str]  # Its own folder, and those that it uses, directly or not.
    parts: list[str]

    def part_of(self, path: str) -> int:
        """Files outside its parts come last, and may include any."""
        part = Path(path).relative_to(self.folder).parts[0]
        return self.parts.index(part) if part in self.parts else len(self.parts)


def read_layers(path: Path) -> list[Layer]:
    by_name: dict[str, Layer] = {}
    for line in path.read_text().splitlines():
        folder, namespace, uses, parts = line.split(" ")
        usable = {folder}.union(*(by_name[name].usable for name in uses.split(";") if name))
        by_name[Path(folder).name] = Layer(folder, namespace, usable, parts.split(";"))
    return list(by_name.values())


def layer_of(path: str, layers: list[Layer]) -> Layer | None:
    around = [layer for layer in layers if path.startswith(layer.folder + "/")]
    return max(around, key=lambda layer: len(layer.folder), default=None)


def is_of_a_task(path: str) -> bool:
    return Path(path).with_name("task.txtpb").exists()


def faults_in(path: str, text: str, layers: list[Layer]) -> Iterator[str]:
    own = layer_of(path, layers)
    is_main = path.endswith("/main.cc")
    included = [name for name in re.findall(r'#include "(.+)"', text) if name.startswith(OURS)]
    if own is None:
        below = str(Path(path).parent) + "/"
        if not is_main or not all(name.startswith(below) for name in included):
            yield "is in no layer; declare its folder with temper_layer"
        return
    opened = re.findall(r"^namespace (temper\S*) \{", text, re.MULTILINE)
    part = Path(path).relative_to(own.folder).parts[0]
    if opened and opened[-1] not in (own.namespace, f"{own.namespace}::{part}"):
        yield f"is in the namespace {opened[-1]}; expected {own.namespace}"
    for name in included:
        other = layer_of(name, layers)
        # A program's main puts together all the layers below its folder.
        if is_main and name.startswith(own.folder + "/"):
            continue
        if other is None or other.folder not in own.usable:
            yield f"includes {name}, but {own.folder} does not use that layer"
        elif other is own and own.part_of(name) > own.part_of(path):
            yield f"includes {name}, which comes later among the parts of {own.folder}"
        elif is_of_a_task(path) and is_of_a_task(name) and Path(name).parent != Path(path).parent:
            yield f"includes {name}, but no task may use another"


def main() -> None:
    layers = read_layers(Path(sys.argv[1]))
    faults = [
        f"{path}: {fault}"
        for path in sys.argv[2:]
        if path.startswith(PRODUCT)
        for fault in faults_in(path, Path(path).read_text(), layers)
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
