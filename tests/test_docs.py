import re

import pytest
from support import ROOT, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_results_page_is_that_of_the_result_files():
    script = "import write_page as w; print(w.page() == w.PAGE.read_text('utf-8'))"
    current = python("-c", script, cwd=ROOT / "baselines") == "True\n"
    assert current, "run python baselines/write_page.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
