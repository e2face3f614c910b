"""Train and score Slot Attention, DINOSAUR and the hybrid, and DINOSAUR before any training."""

from functools import partial

from settings import LINEAR, SLOT_LIMITS, SOFT, limits, measure, parse

import editclevr_hf as ec

options = parse(
    __doc__,
    ["dinosaur", "dinosaur-mask-dino", "dinosaur-untrained", "slot-attention"],
    steps={"type": int, "help": "fits the recipe's schedule into this many"},
    compile={"action": "store_true", "help": "train through torch.compile"},
)
usual_recipe = "small" if options.reduced else "paper"
recipe = options.recipe or usual_recipe
for name in options.models:
    trained = "slot-attention" if name == "slot-attention" else "dinosaur"
    untrained = name == "dinosaur-untrained"
    on_dinov2 = options.reduced and trained == "dinosaur"  # a third of DINO's tokens
    checkpoint = ec.train(
        trained,
        options.data,
        options.work / f"{name if untrained else trained}-{recipe}".removesuffix("-paper"),
        recipe=recipe,
        backbone="facebook/dinov2-small" if on_dinov2 else None,
        steps=0 if untrained else options.steps,
        compile=options.compile,
        precision=options.precision,
    )
    model = trained if untrained else name
    encoder = partial(ec.baseline, model, checkpoint=checkpoint, precision=options.precision)
    label = f"{name.removesuffix('-dino')}-dinov2-small" if on_dinov2 else name
    if recipe != usual_recipe:  # or the usual recipe's submission would be scored in its place
        label += f"-{recipe}"
    if untrained:
        measure(label, encoder, options, limits(100, 100, 0, 0), [LINEAR])
    else:
        measure(label, encoder, options, SLOT_LIMITS, [LINEAR, SOFT])
