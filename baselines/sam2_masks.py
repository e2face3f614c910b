"""Score the three backbones under SAM 2's automatic masks, which are computed once for all."""

from functools import partial

from settings import LINEAR, SAM2_LIMITS, SOFT, measure, parse

from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.hub_ids import BACKBONES
from editclevr_hf.baselines.sam2 import PooledUnderProposals, Sam2Masks

options = parse(__doc__, [f"sam2-{name}" for name in BACKBONES])


def make_encoder(name: str) -> PooledUnderProposals:
    """Make the encoder that pools the named backbone's features under SAM 2's masks."""
    backbone = Backbone(BACKBONES[name.removeprefix("sam2-")], options.precision)
    masks = Sam2Masks(precision=options.precision, skip_floor=options.reduced)
    return PooledUnderProposals(name, backbone, masks)


for name in options.models:
    measure(name, partial(make_encoder, name), options, SAM2_LIMITS, [LINEAR, SOFT])
