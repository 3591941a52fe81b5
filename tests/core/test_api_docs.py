"""The manual lists the whole public API, and its example prints what it says."""

import inspect
import re
from pathlib import Path

import pytest

from cairn import core
from cairn.core import theory

DOCS = Path(__file__).resolve().parents[2] / "docs"
API = (DOCS / "api.md").read_text(encoding="utf-8")


def test_the_example_prints_what_its_comments_say(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", API, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)$", example, re.MULTILINE)


@pytest.mark.parametrize("module", [core, theory], ids=["core", "theory"])
def test_each_public_name_has_an_entry_with_its_arguments_and_members(module):
    for name in module.__all__:
        (entry,) = re.findall(rf"^\| [^|]*`{name}[`(].*", API, re.MULTILINE)
        value, words = getattr(module, name), set()
        if inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Exception)):
            words = set(inspect.signature(value).parameters)
        if inspect.isclass(value):
            words |= {member for member in vars(value) if not member.startswith("_")}
        if value is core.Motion:
            words -= set(inspect.signature(core.Frame).parameters)
        assert words - set(re.findall(r"\w+", entry)) == set(), name


def test_the_method_points_to_code_that_exists():
    links = re.findall(r"\]\(([^)#]+)", (DOCS / "method.md").read_text(encoding="utf-8"))
    assert len(links) > 10
    assert [link for link in links if not (DOCS / link).exists()] == []
