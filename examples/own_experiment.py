"""A whole experiment of your own, from a spec to a table. It writes under runs/own_experiment."""

import argparse
from pathlib import Path

import editclevr_hf as ec

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--scale", type=float, default=1.0, help="multiply every split's size")
folder = Path("runs/own_experiment")

spec = ec.Spec.load(Path(__file__).with_suffix(".toml"))
ec.build(folder / "data", spec=spec, scale=parser.parse_args().scale)
ec.show(folder / "data", rows=8).save(folder / "sheet.png")

encoders = [ec.baseline("pixels"), *(ec.baseline("timm/resnet18.a1_in1k", layer=n) for n in (2, 4))]
results = [ec.run(encoder, folder / "data") for encoder in encoders]
tables, page = ec.report(results, folder)
print(tables.read_text("utf-8"), f"The failures are pictured in {page}.", sep="\n")
