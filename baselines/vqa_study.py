"""The VQA study: the paper's whole matrix, or with --reduced the part in docs/vqa_study.md."""

import shutil

from settings import parse

import editclevr_hf as ec
from editclevr_hf.baselines.vqa.recipes import REPRESENTATIONS

# A step on DINOv2's 256 tokens costs several times one on slots, so it is given fewer.
REDUCED_STEPS = {"question-only": 1000, "oracle": 4000, "dinosaurv2": 4000, "dinov2": 600}

options = parse(__doc__, [name for name in REPRESENTATIONS if not name.startswith("encoder")])
shared = {"data": options.data, "precision": options.precision}
if options.reduced:
    paths = [
        path
        for name in options.models
        if name in REDUCED_STEPS
        for path in ec.study(
            output=options.work / "study-small",
            variants=["super_easy", "super_hard"],
            representations=[name],
            depths=[2],
            recipe="small",
            steps=REDUCED_STEPS[name],
            **shared,
        )
    ]
else:
    paths = ec.study(output=options.work / "study", representations=options.models, **shared)

folder = options.results / "vqa"
folder.mkdir(parents=True, exist_ok=True)
for path in paths:
    shutil.copy(path, folder)
print(*ec.report(sorted(folder.glob("*.json")), folder), sep="\n")
