"""EditCLEVR and CLEVRTex compositional VQA for the Hugging Face ecosystem.

The names below are the public interface. Each loads on first use, so importing is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from editclevr_hf.errors import EditCLEVRError, InputError
from editclevr_hf.version import __version__

if TYPE_CHECKING:
    from editclevr_hf.baselines.catalog import baseline
    from editclevr_hf.baselines.pooling import pool
    from editclevr_hf.baselines.train import train
    from editclevr_hf.baselines.vqa.study import study
    from editclevr_hf.builder.authors import import_release
    from editclevr_hf.builder.build import build
    from editclevr_hf.builder.clevr_export import export_clevr
    from editclevr_hf.builder.collate import collate
    from editclevr_hf.builder.pair_rows import pair_from_row
    from editclevr_hf.builder.push import push
    from editclevr_hf.builder.question_view import per_question
    from editclevr_hf.builder.register import register, unregister
    from editclevr_hf.builder.show import show
    from editclevr_hf.builder.streams import EditCLEVRBuilder, fresh_pairs
    from editclevr_hf.builder.validate import validate
    from editclevr_hf.metrics.modules import load_metric
    from editclevr_hf.render.engines import open_renderer
    from editclevr_hf.scoring.compare import compare
    from editclevr_hf.scoring.encoders import Encoder, Oracle
    from editclevr_hf.scoring.encoding import encode
    from editclevr_hf.scoring.feature_caches import convert_features
    from editclevr_hf.scoring.objects import Objects
    from editclevr_hf.scoring.report import report
    from editclevr_hf.scoring.results import Result
    from editclevr_hf.scoring.scorer import Scorer
    from editclevr_hf.scoring.submissions import write_submission
    from editclevr_hf.scoring.verbs import run, score

_HOMES = {
    "baselines.catalog": ("baseline",),
    "baselines.pooling": ("pool",),
    "baselines.train": ("train",),
    "baselines.vqa.study": ("study",),
    "builder.authors": ("import_release",),
    "builder.build": ("build",),
    "builder.clevr_export": ("export_clevr",),
    "builder.collate": ("collate",),
    "builder.pair_rows": ("pair_from_row",),
    "builder.push": ("push",),
    "builder.question_view": ("per_question",),
    "builder.register": ("register", "unregister"),
    "builder.show": ("show",),
    "builder.streams": ("EditCLEVRBuilder", "fresh_pairs"),
    "builder.validate": ("validate",),
    "metrics.modules": ("load_metric",),
    "render.engines": ("open_renderer",),
    "scoring.compare": ("compare",),
    "scoring.encoders": ("Encoder", "Oracle"),
    "scoring.encoding": ("encode",),
    "scoring.feature_caches": ("convert_features",),
    "scoring.objects": ("Objects",),
    "scoring.report": ("report",),
    "scoring.results": ("Result",),
    "scoring.scorer": ("Scorer",),
    "scoring.submissions": ("write_submission",),
    "scoring.verbs": ("run", "score"),
}

__all__ = [
    "EditCLEVRBuilder",
    "EditCLEVRError",
    "Encoder",
    "InputError",
    "Objects",
    "Oracle",
    "Result",
    "Scorer",
    "__version__",
    "baseline",
    "build",
    "collate",
    "compare",
    "convert_features",
    "encode",
    "export_clevr",
    "fresh_pairs",
    "import_release",
    "load_metric",
    "open_renderer",
    "pair_from_row",
    "per_question",
    "pool",
    "push",
    "register",
    "report",
    "run",
    "score",
    "show",
    "study",
    "train",
    "unregister",
    "validate",
    "write_submission",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
