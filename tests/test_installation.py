"""Installed outside the checkout with no extras, the main job runs."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
MAIN_JOB = """
import importlib.util, tokenseam
assert "site-packages" in tokenseam.__file__ and not importlib.util.find_spec("transformers")
tokenseam.EncodingVisualizer("gpt2")("בני אדם 💩")
tokenseam.compare(["gpt2", "hebrew-bpe"], "שלום", colors={"odd": "gold"}).save("view.html")
tokenseam.explore(["hebrew-bpe"], "שלום")
"""


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_from_a_wheel_and_from_a_git_url(tmp_path):
    source, elsewhere = tmp_path / "source", tmp_path / "elsewhere"
    shutil.copytree(ROOT / "src", source / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=source)
    run(sys.executable, "-m", "build", "--wheel", cwd=source)
    [wheel] = (source / "dist").glob("*.whl")

    venv.create(elsewhere, with_pip=True)
    python, command = elsewhere / "bin" / "python", elsewhere / "bin" / "tokenseam"
    for requirement in (wheel, f"git+{source.as_uri()}"):
        run(python, "-m", "pip", "install", "--no-compile", requirement, cwd=elsewhere)
        assert "13 tokens" in run(python, "-c", MAIN_JOB, cwd=elsewhere)
        assert "multi-token" in (elsewhere / "view.html").read_text(encoding="utf-8")
        assert "שלום│ עולם" in run(command, "show", "שלום עולם", "-t", "hebrew-bpe", cwd=elsewhere)
        run(python, "-m", "pip", "uninstall", "--yes", "tokenseam", cwd=elsewhere)
