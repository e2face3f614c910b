"""The evaluate modules that come with the package."""

from pathlib import Path
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.files import bundled


def metric_scripts() -> dict[str, Path]:
    """Return the path of each metric's script, by the metric's name."""
    scripts = sorted(bundled("metrics").glob("*/*.py"))
    return {script.stem: script for script in scripts if script.stem == script.parent.name}


def load_metric(name: str = "editclevr_sgia", **options: Any) -> Any:
    """Load one of this package's `evaluate` modules, without registering anything.

    Args:
        name: "editclevr_sgia", "editclevr_changes" or "clevrtex_vqa".
        **options: Go to `evaluate.load`, such as `num_process` and `process_id`.

    Returns:
        The module, with `add`, `add_batch` and `compute`.
    """
    import evaluate

    scripts = metric_scripts()
    if name not in scripts:
        raise InputError(f"unknown metric {name!r}; choose from {', '.join(scripts)}")
    return evaluate.load(str(scripts[name]), **options)
