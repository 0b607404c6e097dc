"""`temper doctor` on a machine that refuses bubblewrap, with made-up kernel settings."""

import json
import shlex
import subprocess

import pytest
from fleet import BIN

APPARMOR = "kernel/apparmor_restrict_unprivileged_userns"
# What bubblewrap says on Ubuntu 24.04.
REFUSALS = [
    "bwrap: setting up uid map: Permission denied",
    "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted",
]


def diagnosis(fleet, complaint, settings):
    program = fleet.folder / "Ann's tools/bwrap"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho '{complaint}' >&2\nexit 1\n")
    program.chmod(0o700)
    (fleet.folder / "link").symlink_to(program)
    sysctls = fleet.folder / "sys"
    for name, value in settings.items():
        (sysctls / name).parent.mkdir(parents=True, exist_ok=True)
        (sysctls / name).write_text(f"{value}\n")
    view = [BIN / "temper-bwrap", "--dev-bind", "/", "/", "--ro-bind", sysctls, "/proc/sys"]
    done = subprocess.run(
        [*view, BIN / "temper", "doctor", "--json"],
        env=fleet.environment | {"TEMPER_BWRAP": str(fleet.folder / "link")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.stdout, done.stderr
    (check,) = [c for c in json.loads(done.stdout)["checks"] if c["check"] == "sandbox"]
    assert check["status"] == "warn" and complaint in check["detail"]
    return check["detail"]


@pytest.mark.parametrize("complaint", REFUSALS)
def test_under_apparmor_it_gives_a_profile_for_the_real_program(fleet, complaint):
    detail = diagnosis(fleet, complaint, {APPARMOR: 1, "user/max_user_namespaces": 9})
    program = fleet.folder.resolve() / "Ann's tools/bwrap"
    file = "/etc/apparmor.d/temper-bwrap"
    assert shlex.split(detail.partition("run: ")[2]) == [
        "echo", f'abi <abi/4.0>, profile temper-bwrap "{program}" flags=(unconfined) {{ userns, }}',
        "|", "sudo", "tee", file, "&&", "sudo", "apparmor_parser", "-r", file,
    ]  # fmt: skip


@pytest.mark.parametrize("name", ["user/max_user_namespaces", "kernel/unprivileged_userns_clone"])
def test_it_names_the_setting_that_turns_user_namespaces_off(fleet, name):
    detail = diagnosis(fleet, "bwrap: Creating new namespace failed", {name: 0, APPARMOR: 1})
    assert f"sudo sysctl -w {name.replace('/', '.')}=" in detail and "AppArmor" not in detail


@pytest.mark.parametrize(
    ("complaint", "restricted", "points_at_containers"),
    [(REFUSALS[0], 0, True), ("bwrap: Unknown option --disable-userns", 1, False)],
)
def test_it_does_not_blame_apparmor_for_other_failures(
    fleet, complaint, restricted, points_at_containers
):
    detail = diagnosis(fleet, complaint, {APPARMOR: restricted})
    assert "sudo" not in detail
    assert ("docs/gpus.md" in detail) == points_at_containers
