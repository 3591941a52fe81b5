"""Run ruff on everything and mypy on the source: python tools/lint.py"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main() -> int:
    ruff = subprocess.call([sys.executable, "-m", "ruff", "check", "."], cwd=ROOT)
    # mypy names a package after its folder, and a checkout can be called anything.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cairn").symlink_to(ROOT, target_is_directory=True)
        options = ["--config-file", "cairn/pyproject.toml", "--cache-dir", str(ROOT / ".mypy_cache")]
        mypy = subprocess.call([sys.executable, "-m", "mypy", *options, "-p", "cairn"], cwd=folder)
    return ruff or mypy


if __name__ == "__main__":
    sys.exit(main())
