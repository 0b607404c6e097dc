"""The peer of `bench-fleet throughput`: 1,000 one-second trials on 16 slots."""

import fcntl
import os
import socket
import struct
import sys
import time

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Ray at its fastest: no log files for each trial.
os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"

import ray
from ray import tune

TRIALS = 1000
SLOTS = 16


def trial(_config: dict[str, float]) -> dict[str, float]:
    time.sleep(1)
    return {"score": 0.5, "ended": time.time()}


def raise_loopback() -> None:
    """A new network namespace starts with it down."""
    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sh22x", b"lo", up))


def main(folder: str) -> None:
    raise_loopback()
    ray.init(num_cpus=SLOTS, include_dashboard=False, _node_ip_address="127.0.0.1")
    results = tune.Tuner(
        trial,
        tune_config=tune.TuneConfig(num_samples=TRIALS, reuse_actors=True),
        run_config=tune.RunConfig(storage_path=folder, verbose=0),
    ).fit()
    ends = sorted(result.metrics["ended"] for result in results)
    # From the first trial's start, so that Ray's own start-up does not count.
    seconds = ends[-1] - ends[0] + 1
    print(
        f"Ray Tune {ray.__version__}: {len(ends)} one-second trials on {SLOTS} slots took "
        f"{seconds:.2f} s from the first one's start, {100 * (seconds / 63 - 1):.1f}% over 63 s"
    )


if __name__ == "__main__":
    main(sys.argv[1])
