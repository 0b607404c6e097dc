import subprocess

from fleet import BIN, ROOT


def test_the_units_are_valid(tmp_path):
    units = []
    for unit in (ROOT / "deploy/systemd").glob("*.service"):
        units.append(tmp_path / unit.name)
        units[-1].write_text(unit.read_text().replace("/opt/temper/bin", str(BIN)))
    done = subprocess.run(["systemd-analyze", "verify", *units], capture_output=True, text=True)
    assert len(units) == 2 and done.returncode == 0
    assert "temper-" not in done.stderr
