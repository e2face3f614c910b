"""A CLEVRTex build with the fast engine, against the first release's."""

import tempfile
from pathlib import Path

from measuring import ROOT, against, command, first_release, no_arguments

IMAGES = 800
# The first release needs to be told the engine.
OPTIONS = "--benchmark", "clevrtex", "--engine", "fast", "--split", "clevrtex_super_hard_train"


def images_a_second(source: Path) -> float:
    for scale in (1e-4, IMAGES / 40_000):  # the first build only compiles
        with tempfile.TemporaryDirectory() as folder:
            took = command("build", folder, *OPTIONS, "--scale", scale, source=source)[0]
    return IMAGES / took


no_arguments()
with first_release() as release:
    old, new = map(images_a_second, (release, ROOT))
print(f"images a second, with their questions: {new:.1f}, and {old:.1f} in the first release")
against("their ratio", new / old, least=1.5)
