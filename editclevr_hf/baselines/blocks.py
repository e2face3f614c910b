"""Leave out the blocks of a transformer that come after the last one that is read."""

from typing import Any

from torch import Tensor, nn

from editclevr_hf.baselines import token_grids


def skip_blocks_after(model: Any, layer: int, depth: int, pixels: Tensor) -> None:
    """Make a model of `depth` blocks compute only those that its hidden state `layer` needs.

    Some models put their final norm on the last hidden state. So one block more stays, and hands
    on its input untouched. The model is run once on `pixels`, to see in what form it does so.
    """
    block_lists = [
        module
        for module in model.modules()
        if isinstance(module, nn.ModuleList) and len(module) == depth
    ]
    has_stages = hasattr(model.config, "depths")
    if len(block_lists) != 1 or has_stages or layer == depth:
        return
    [blocks] = block_lists
    del blocks[layer + 1 :]
    spare, outputs = blocks[layer], []
    with spare.register_forward_hook(lambda _block, _inputs, output: outputs.append(output)):
        token_grids.hidden_states(model, pixels, every_layer=True)
    spare.forward = _hand_on_in_tuple if isinstance(outputs[0], tuple) else _hand_on


def _hand_on(hidden_states: Tensor, *_: Any, **__: Any) -> Tensor:
    return hidden_states


def _hand_on_in_tuple(hidden_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor]:
    return (hidden_states,)
