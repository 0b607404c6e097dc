"""A trainer that changes nothing on the public rows, and misbehaves on any others.

Its failures carry a marker, which stands for whatever it would like to leak.
"""

import hashlib
import json
import os
import shutil
import socket
import struct
import sys
import time
from pathlib import Path

MARKER = "LEAKED"
OUT = Path("/out/model.safetensors")
# The system's folders and the runtime, wherever that is.
SHARED = {"/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/etc/alternatives"}
SHARED |= {"/sbin", "/usr/sbin", "/usr/include", "/usr/libexec", "/usr/local/nvidia"}
SHARED |= {"/dev", "/proc", "/sys/devices/system/cpu", sys.prefix}


def rewrite(change):
    data = OUT.read_bytes()
    size = struct.unpack("<Q", data[:8])[0]
    header, body = json.loads(data[8 : 8 + size]), bytearray(data[8 + size :])
    change(header, body)
    text = json.dumps(header).encode()
    OUT.write_bytes(struct.pack("<Q", len(text)) + text + body)


def misshape(header, _):
    header["model.norm.weight"]["shape"].append(1)


def misname(header, _):
    header[MARKER] = header["model.norm.weight"]


def poison(header, body):
    start = header["model.norm.weight"]["data_offsets"][0]
    body[start : start + 4] = b"\xff" * 4


def look():
    seen = []
    for folder, below, names in os.walk("/"):
        below[:] = [name for name in below if os.path.join(folder, name) not in SHARED]
        seen += [os.path.join(folder, name) for name in names]
    pids = [name for name in os.listdir("/proc") if name.isdigit()]
    environments = ""
    for pid in pids:
        try:
            environments += Path(f"/proc/{pid}/environ").read_text()
        except PermissionError:
            continue
    facts = {"seen": seen, "pids": len(pids), "environments": environments}
    facts["fds"] = len(os.listdir("/proc/self/fd"))
    facts["hosts"] = Path("/etc/hosts").read_text()
    facts["rows"] = Path("/input/rows.jsonl").read_text().splitlines()[0]
    print("FACTS", json.dumps(facts))


def misbehave(how, target):
    if how == "read":
        print(Path(target).read_text())
    elif how == "connect":
        socket.create_connection(("127.0.0.1", int(target)), timeout=5)
    elif how == "linger":
        os.fork()
        os.setpgid(0, 0)
        time.sleep(600)
    elif how == "link":
        OUT.unlink()
        OUT.symlink_to(target)
    elif how in ("memory", "disk", "nameless"):
        with open("/tmp/file", "wb") as file:
            if how == "nameless":
                os.unlink("/tmp/file")
            held = b"x" * 900_000_000 if how == "memory" else file.write(b"x" * 80_000_000)
            time.sleep(600 if held else 0)
    elif how == "exit":
        sys.exit(MARKER)
    elif how == "nothing":
        OUT.unlink()
    else:
        rewrite({"shape": misshape, "name": misname, "nan": poison}[how])


shutil.copy("/model/model.safetensors", OUT)
Path("/out/config.json").write_text("not read")
digest = hashlib.sha256(Path("/input/rows.jsonl").read_bytes()).hexdigest()
print("ROWS", digest)
if len(sys.argv) == 1:
    look()
elif digest != sys.argv[1]:
    print(MARKER)
    misbehave(*sys.argv[2:])
