"""Print each dependency at the oldest version that pyproject.toml allows, for pip.

torch is left out, since a second copy would take gigabytes; `--with-torch` adds it.
"""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
for requirement in project["dependencies"] + project["optional-dependencies"]["baselines"]:
    if "--with-torch" in sys.argv or not requirement.startswith("torch"):
        print(re.sub(r">=([\d.]+).*", r"==\1", requirement))
