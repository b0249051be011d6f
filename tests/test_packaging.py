import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests import rigs
from tests.conftest import require

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("harken-*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = [path for path in (ROOT / "agent").rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    assert {str(path.relative_to(ROOT)) for path in files} <= packed
    assert (ROOT / "agent/models/weights/keywords.onnx").stat().st_size < 1_000_000


def test_systemd_accepts_the_unit(tmp_path):
    require(shutil.which("systemd-analyze"), "systemd is not installed")
    unit = tmp_path / "harken.service"
    unit.write_text((ROOT / "systemd/harken.service").read_text().replace("/opt/harken/bin/harken", rigs.HARKEN))
    result = subprocess.run(
        ["systemd-analyze", "verify", "--recursive-errors=no", unit], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
