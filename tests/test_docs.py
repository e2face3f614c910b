import inspect
import re

import pytest
from manual_blocks import PAGES
from support import ROOT, python

import editclevr_hf as ec
from editclevr_hf.results.registry import built_in_tasks


@pytest.mark.slow
def test_the_results_page_is_that_of_the_result_files():
    script = "import write_page as w; print(w.page() == w.PAGE.read_text('utf-8'))"
    current = python("-c", script, cwd=ROOT / "baselines") == "True\n"
    assert current, "run python baselines/write_page.py"


@pytest.mark.slow
def test_the_vqa_studys_tables_are_those_of_the_result_files():
    script = "import vqa_findings as f; print(*f.tables(), sep='\\n\\n')"
    tables = python("-c", script, cwd=ROOT / "baselines").strip().split("\n\n")
    page = (ROOT / "docs/vqa_study.md").read_text("utf-8")
    assert [table in page for table in tables] == [True] * 2, "see baselines/vqa_findings.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    pages = {page.name for page in ROOT.glob("docs/*.md")} - {"index.md"}
    assert {name for name in pages if f"(docs/{name})" not in readme} == set()


@pytest.mark.parametrize("name", [name for name in ec.__all__ if name != "__version__"])
def test_the_reference_has_each_public_name_with_its_arguments_and_result(name):
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    entry = re.search(rf"editclevr_hf\.{name}\b.*\n(?:   :members: (.*))?", reference)
    thing = getattr(ec, name)
    members = [getattr(thing, member) for member in (entry[1] or "").split(", ") if member]
    functions = [member for member in (thing, *members) if callable(member)]
    for function in filter(inspect.isroutine, functions):
        text, signature = inspect.getdoc(function), inspect.signature(function)
        named = re.findall(r"(\w+):|`(\w+)`", text)
        assert set(signature.parameters) - {"self"} <= {word for both in named for word in both}
        assert signature.return_annotation is None or "Returns:" in text
    assert inspect.getdoc(thing)


def test_the_docs_define_every_metric():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    names = [metric.name for task in built_in_tasks().values() for metric in task.metrics]
    assert [name for name in names if f"`{name}`" not in text] == []
