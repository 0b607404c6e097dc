"""Prints, as JSON, what building the runner against this Python's PyTorch needs.

Lists are joined with semicolons, as CMake has them. Given keys, it prints their values instead.
"""

import json
import os
import sys
import warnings
from pathlib import Path

OLDEST = (2, 10)

warnings.filterwarnings("ignore", "Failed to initialize NumPy")

try:
    import torch
except ImportError as error:
    sys.exit(f"{sys.executable} cannot import torch: {error}")


def find(pattern: str, folders: list[Path], remedy: str) -> Path:
    """The first match, by its shortest name."""
    for folder in folders:
        if found := sorted(folder.glob(pattern), key=lambda path: len(path.name)):
            return found[0]
    sys.exit(f"cannot find {pattern} for PyTorch {torch.__version__}; {remedy}")


def describe() -> dict[str, str]:
    if tuple(int(part) for part in torch.__version__.split(".")[:2]) < OLDEST:
        sys.exit(f"this is PyTorch {torch.__version__}; the runner needs 2.10 or later")
    home = Path(torch.__file__).parent
    own = [home / "lib"]
    whole = "use a whole installation of it, such as pip's"
    libraries = [find(name, own, whole) for name in ("libtorch_cpu.so", "libc10.so")]
    # Our loops run on libtorch's OpenMP threads. A wheel brings its own library for them.
    openmp = [str(path) for path in own[0].glob("libgomp*.so*")] or ["-fopenmp"]
    includes: list[Path] = []
    cuda: list[Path] = []
    if torch.version.cuda:
        # pip puts CUDA beside torch, and only Triton has its crt/ headers.
        toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
        roots = [*sorted(home.parent.glob("nvidia/*")), toolkit, Path("/usr")]
        includes = [root / "include" for root in [*roots, home.parent / "triton/backends/nvidia"]]
        includes = [folder for folder in includes if folder.is_dir()]
        remedy = "set CUDA_HOME to a CUDA toolkit with NCCL's headers"
        for header in ("cuda_runtime_api.h", "crt/host_defines.h", "nccl.h", "nvrtc.h"):
            find(header, includes, remedy)
        cuda = [find(name, own, whole) for name in ("libtorch_cuda.so", "libc10_cuda.so")]
        folders = [root / name for root in roots for name in ("lib", "lib64")]
        major = torch.version.cuda.split(".")[0]
        cuda += [find(f"lib{name}.so.{major}", folders, remedy) for name in ("cudart", "nvrtc")]
    loaded_from = sorted({path.parent for path in libraries + cuda})
    return {
        "version": torch.__version__,
        "home": str(home),
        "include": str(find("include/ATen", [home], whole).parent),
        "torch_libraries": ";".join([*map(str, libraries), *openmp]),
        "cuda_includes": ";".join(map(str, includes)),
        "cuda_libraries": ";".join(map(str, cuda)),
        # Relative to torch where they were installed with it, since it may lie elsewhere later.
        "library_folders": ":".join(
            os.path.relpath(folder, home) if folder.is_relative_to(home.parent) else str(folder)
            for folder in loaded_from
        ),
    }


if __name__ == "__main__":
    found = describe()
    print("\n".join(found[key] for key in sys.argv[1:]) or json.dumps(found))
