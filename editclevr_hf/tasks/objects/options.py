"""The choices that decide how an encoder's outputs are scored."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.classifiers import describe_classifier, require_classifier

TASK_NAME = "objects"
PROTOCOLS = ("paper", "authors")
MATCHINGS = ("iou", "strict", "soft")
PROBES = ("linear", "mlp", "additive")
PROBE_DATA = ("train", "all")

ProbeC = float | Literal["auto"]
ProbeKind = str | Any  # one of PROBES, or a scikit-learn classifier


@dataclass(frozen=True)
class Options:
    """How outputs are matched to objects, and read. `Options.checked` makes one from arguments."""

    protocol: str = "paper"
    matching: str = "iou"
    probe: ProbeKind = "linear"
    probe_c: ProbeC = "auto"
    probe_on: str = "train"

    @classmethod
    def checked(
        cls,
        protocol: str = "paper",
        matching: str | None = None,
        probe: ProbeKind = "linear",
        probe_c: ProbeC | None = None,
        probe_on: str = "train",
    ) -> Self:
        """Check a caller's options, and take the protocol's own for those that are None."""
        _require_choice("protocol", protocol, PROTOCOLS)
        as_authors = protocol == "authors"
        if matching is None:
            matching = "strict" if as_authors else "iou"
        if probe_c is None:
            probe_c = 1.0 if as_authors else "auto"
        _require_choice("matching", matching, MATCHINGS)
        _require_choice("probe_on", probe_on, PROBE_DATA)
        if isinstance(probe, str):
            _require_choice("probe", probe, PROBES)
        else:
            require_classifier(probe)
        if as_authors and matching == "iou":
            raise InputError("the authors' scorer has no iou matching; choose strict or soft")
        return cls(protocol, matching, probe, _checked_c(probe_c), probe_on)

    def as_arguments(self) -> dict[str, Any]:
        """Return the options as the keyword arguments of a `Scorer`."""
        return dict(vars(self))

    def as_record(self) -> dict[str, Any]:
        """Return the options as a result holds them, with a classifier as text."""
        if isinstance(self.probe, str):
            return self.as_arguments()
        return self.as_arguments() | {"probe": describe_classifier(self.probe)}

    @property
    def is_ceiling(self) -> bool:
        """Whether the probes also see the combinations that training holds out."""
        return self.probe_on == "all"

    @property
    def as_authors(self) -> bool:
        """Whether to follow the rules of the EditCLEVR authors' own scorer."""
        return self.protocol == "authors"


def _require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(choices)}, not {value!r}")


def _checked_c(c: ProbeC) -> ProbeC:
    if c == "auto":
        return c
    if not (isinstance(c, numbers.Real) and 0 < float(c) < math.inf):
        raise InputError(f'probe_c must be "auto" or a positive number, not {c!r}')
    # JSON cannot hold numpy's numbers.
    return c.item() if isinstance(c, np.generic) else c
