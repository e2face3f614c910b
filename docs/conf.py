"""The manual as a site: `make docs`. Its source is the repository, so that every link holds."""

project = "editclevr-hf"
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "metrics/*/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
html_theme = "furo"
html_title = project
html_show_copyright = False
