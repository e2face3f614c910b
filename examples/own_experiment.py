"""Run an experiment of your own, from a spec to a table. It writes under runs/own_experiment."""

import argparse
from pathlib import Path

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scale", type=float, default=1.0, help="multiply every split's size")
options = parser.parse_args()

folder = Path("runs/own_experiment")
data = folder / "data"

spec = ec.Spec.load(Path(__file__).with_suffix(".toml"))
ec.build(data, spec=spec, scale=options.scale)
ec.show(data, rows=8).save(folder / "sheet.png")

encoders = [
    ec.baseline("pixels"),
    ec.baseline("timm/resnet18.a1_in1k", layer=2),
    ec.baseline("timm/resnet18.a1_in1k", layer=4),
]
results = [ec.run(encoder, data) for encoder in encoders]
tables, page = ec.report(results, folder)
print(tables.read_text("utf-8"))
print(f"The failures are pictured in {page}.")
