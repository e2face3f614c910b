"""The figures that the EditCLEVR paper reports."""

import tomllib
from pathlib import Path

ID, OOD = "atomic_id", "cogent_ood_core"
_SGIA = [(suite, metric) for suite in (ID, OOD) for metric in ("sgia", "delta_sgia")]
COLUMNS = {
    "linear": _SGIA,
    "mlp": _SGIA,
    "soft": _SGIA,
    "localization": [(ID, "eoa"), (ID, "cls"), (OOD, "tfa"), ("no_edit", "ned")],
    "discovery": [(ID, m) for m in ("fg_ari", "match_bo", "match_iou", "low_confidence")],
}


def published(setting: str = "linear") -> dict[str, dict[tuple[str, str], float]]:
    """Read the figures by model, suite and metric. `setting` is "linear", "mlp" or "soft"."""
    tables = tomllib.loads(Path(__file__).with_name("paper.toml").read_text("utf-8"))
    figures: dict[str, dict[tuple[str, str], float]] = {}
    names = ["linear", "localization", "discovery"] if setting == "linear" else [setting]
    for name in names:
        for model, values in tables[name].items():
            figures.setdefault(model, {}).update(zip(COLUMNS[name], values, strict=True))
    return figures
