"""docs/architecture.md leads to code that exists, and its recipes are what the toys do."""

import ast
import importlib
import inspect
import re
from functools import reduce

import pytest
from support import ROOT
from toys import toy_edit, toy_task

from editclevr_hf.edits.kind import EditKind
from editclevr_hf.scenes.edits import Edit
from editclevr_hf.tasks.asking.pair_task import PairTask

DOC = (ROOT / "docs/architecture.md").read_text()
TOYS = {
    "A world": "toy_world.py",
    "An edit": "toy_edit.py",
    "A task": "toy_task.py",
    "A metric": "toy_metric.py",
}
# It registers the toy task and the toy metric.
TASK_RUNS = ROOT / "tests/conformance/task_runs.py"

every_recipe = pytest.mark.parametrize("recipe", TOYS)


def section(heading):
    return DOC.split(f"# {heading}\n")[1].split("\n#")[0]


def steps_of(recipe):
    """Return a recipe's numbered steps, as one line."""
    lines = re.findall(r"^(?:\d\.|  ) (.*)", section(recipe), re.MULTILINE)
    return " ".join(lines)


def names_given(recipe):
    """Return the Python names in a recipe's steps, without modules and lines of TOML."""
    return set(re.findall(r"`(\w+)(?:\([^`]*\))?`", steps_of(recipe)))


def names_used(path):
    """Return the names that a file defines, calls or reads, but not those that it only imports."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.keyword(arg=name):
                names.add(name)
            case ast.FunctionDef(name=name):
                names.add(name)
    return names


@every_recipe
def test_each_class_and_function_is_defined_where_the_recipe_says(recipe):
    places = re.findall(r"`(\w+)[^`]*`, from `([\w.]+)`", steps_of(recipe))
    to_import = {name for name in names_given(recipe) if re.match(r"[A-Z]|register_", name)}
    assert to_import
    assert {name for name, _ in places} == to_import
    for name, module in places:
        assert getattr(importlib.import_module(module), name).__module__ == module


@every_recipe
def test_the_toy_uses_every_name_of_its_recipe(recipe):
    assert f"(../tests/toys/{TOYS[recipe]})" in section(recipe)
    used = names_used(ROOT / "tests/toys" / TOYS[recipe])
    used |= {name for name in names_used(TASK_RUNS) if name.startswith("register_")}
    assert names_given(recipe) - used == set()


@pytest.mark.parametrize(
    ("recipe", "base", "toy"),
    [
        ("An edit", Edit, toy_edit.Dim),
        ("An edit", EditKind, toy_edit.DimKind),
        ("A task", PairTask, toy_task.Counting),
    ],
)
def test_a_recipe_names_every_method_that_must_be_written(recipe, base, toy):
    assert base.__abstractmethods__ - names_given(recipe) == set()
    assert issubclass(toy, base)
    assert not inspect.isabstract(toy)


def test_each_step_from_a_spec_to_a_report_is_where_the_table_says():
    table = section("From a spec to a report")
    steps = re.findall(r"^\| \d+ \|.*\| `([\w/]+)\.py` \| `([\w.]+)` \|$", table, re.MULTILINE)
    assert len(steps) == len(re.findall(r"^\| \d+ \|", table, re.MULTILINE)) > 0
    for path, name in steps:
        module = importlib.import_module(f"editclevr_hf.{path.replace('/', '.')}")
        assert reduce(getattr, name.split("."), module).__module__ == module.__name__
