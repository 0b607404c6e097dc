"""Checks and trains on a 1 GB Parquet file and a 1 GB gzipped one, and prints the peak memory.

usage: files.py TEMPER [GIGABYTES]
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

MODEL = Path(__file__).parents[1] / "tests/fixtures/data-cases/_model"
ROWS_AT_ONCE = 50_000
# Random words hardly compress, so the archives unpack to well under the limit.
LETTERS = np.frombuffer(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ01234       ", "u1")


def batches() -> Iterator[dict[str, list[str]]]:
    draw = np.random.default_rng(0)

    def texts(length: int) -> list[str]:
        letters = LETTERS[draw.integers(len(LETTERS), size=(ROWS_AT_ONCE, length), dtype="u1")]
        return [row.tobytes().decode() for row in letters]

    while True:
        yield {"prompt": texts(200), "completion": texts(1000)}


def write_parquet(path: Path, size: float) -> None:
    schema = pa.schema({"prompt": pa.string(), "completion": pa.string()})
    with pq.ParquetWriter(path, schema) as writer:
        for batch in batches():
            writer.write_table(pa.table(batch))
            if path.stat().st_size >= size:
                return


def write_gzip(path: Path, size: float) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        for batch in batches():
            for prompt, completion in zip(*batch.values(), strict=True):
                file.write(json.dumps({"prompt": prompt, "completion": completion}) + "\n")
            if path.stat().st_size >= size:
                return


def peak_bytes(pid: int) -> int:
    """The highest resident memory that the process, or any below it, has had so far."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    own = int(status.partition("VmHWM:")[2].split()[0]) * 1024 if "VmHWM" in status else 0
    return max([own, *(peak_bytes(int(child)) for child in children)])


def measure(temper: str, rows: Path) -> None:
    folder = rows.parent
    options = {"train": rows.name, "match": "likelihood", "score": "likelihood", "panel_items": 5}
    campaign = {"task": "questions", "model": str(MODEL), "options": options}
    (folder / "campaign.json").write_text(json.dumps(campaign))
    (folder / "recipe.json").write_text(json.dumps({"lr": 1e-3, "steps": 2, "batch_size": 2}))
    files = [folder / "recipe.json", "--campaign", folder / "campaign.json"]
    start = time.monotonic()
    process = subprocess.Popen(
        [temper, "run", *map(str, files)],
        env=os.environ | {"TEMPER_CACHE": str(folder / "cache")},
        stdout=subprocess.DEVNULL,
    )
    peak = 0.0
    while process.poll() is None:
        peak = max(peak, peak_bytes(process.pid) / 1e6)
        time.sleep(0.1)
    if process.returncode != 0:
        sys.exit(f"{rows.name} was not trained on")
    size, seconds = rows.stat().st_size / 1e9, time.monotonic() - start
    print(f"{rows.name}: {size:.2f} GB, {seconds:.0f} s, peak {peak:.0f} MB", flush=True)


def main() -> None:
    size = 1e9 * float(sys.argv[2] if len(sys.argv) > 2 else 1)
    for name, write in (("rows.parquet", write_parquet), ("rows.jsonl.gz", write_gzip)):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, name), size)
            measure(sys.argv[1], Path(folder, name))


if __name__ == "__main__":
    main()
