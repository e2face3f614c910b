"""Run a model's vision tower once for all the prompts that are about the same images.

Only `get_image_features` is replaced. The language model gets the inputs that it would get anyway,
so its positions, masks and caches are its own, whatever the architecture.

Models lay out their features in many ways. So the layout is not assumed but observed, by encoding
the first images once and then twice in a batch. A model whose second output is not a repetition of
its first is left to encode every prompt's images.
"""

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from editclevr_hf.progress import logger

Arguments = dict[int | str, Any]  # by position or by name
_ROUNDING = 0.05  # how far half precision may differ between batch sizes, of the largest value


class _NoRepetition(Exception):
    """The features of two copies of an image are not two copies of its features."""


class SharedImages:
    """Wraps a model's `get_image_features`, so that it encodes one of several identical copies."""

    def __init__(self, model: Any) -> None:
        self._copies = 0  # of the same images in the current batch, or 0 if they differ
        self._is_possible = True
        self._sample: tuple[Any, Any] | None = None  # the features of one copy, and of two
        self._latest: tuple[Arguments, Any] | None = None  # one copy's arguments and features
        owner = model.base_model if hasattr(model.base_model, "get_image_features") else model
        if not hasattr(owner, "get_image_features"):
            return
        self._plain: Callable[..., Any] = owner.get_image_features

        @functools.wraps(self._plain)  # `generate` reads its signature
        def get_image_features(*positional: Any, **named: Any) -> Any:
            arguments: Arguments = dict(enumerate(positional))
            arguments.update(named.items())
            return self._features(arguments)

        owner.get_image_features = get_image_features

    @contextmanager
    def among(self, prompts: int) -> Iterator[None]:
        """Declare that the batch inside has so many prompts, all about the same images."""
        self._copies = prompts
        try:
            yield
        finally:
            self._copies = 0

    def _features(self, arguments: Arguments) -> Any:
        one_copy = _one_copy(arguments, self._copies) if self._is_possible else None
        if one_copy is None:
            return self._encode(arguments)
        if self._latest is None or not _are_equal(self._latest[0], one_copy):
            self._latest = one_copy, self._encode(one_copy)
        _, features = self._latest
        if self._copies == 1:
            return copy.copy(features)
        try:
            if self._sample is None:
                of_two = self._encode(_two_copies(one_copy))
                _require_close(_repeated(features, 2, features, of_two), of_two)
                self._sample = features, of_two
            return _repeated(features, self._copies, *self._sample)
        except _NoRepetition:
            self._is_possible = False
            logger.info("This model's image features cannot be shared, so each prompt has its own.")
            return self._encode(arguments)

    def _encode(self, arguments: Arguments) -> Any:
        positional = [value for key, value in arguments.items() if isinstance(key, int)]
        named = {key: value for key, value in arguments.items() if isinstance(key, str)}
        return self._plain(*positional, **named)


def _is_setting(value: Any) -> bool:
    return value is None or isinstance(value, bool | int | float | str)


def _one_copy(arguments: Arguments, copies: int) -> Arguments | None:
    """Return the first prompt's share of the arguments, or None unless all shares are equal."""
    if not copies:
        return None
    share = {}
    for key, value in arguments.items():
        if _is_setting(value):
            share[key] = value
            continue
        if not isinstance(value, Tensor) or value.ndim == 0 or len(value) % copies != 0:
            return None
        first, *others = value.chunk(copies)
        if not all(torch.equal(first, other) for other in others):
            return None
        share[key] = first.clone()
    return share


def _two_copies(arguments: Arguments) -> Arguments:
    return {
        key: value if _is_setting(value) else torch.cat([value, value])
        for key, value in arguments.items()
    }


def _are_equal(first: Arguments, second: Arguments) -> bool:
    if first.keys() != second.keys():
        return False
    for key, value in first.items():
        if isinstance(value, Tensor) and isinstance(second[key], Tensor):
            if not torch.equal(value, second[key]):
                return False
        elif type(value) is not type(second[key]) or value != second[key]:
            return False
    return True


def _repeated(features: Any, copies: int, of_one: Any, of_two: Any) -> Any:
    """Repeat features in the way in which the sample `of_two` repeats the sample `of_one`."""
    if not type(features) is type(of_one) is type(of_two):
        raise _NoRepetition
    if features is None:
        return None
    if isinstance(features, Tensor) and features.ndim > 0 and len(of_two) == 2 * len(of_one):
        return torch.cat([features] * copies)
    if isinstance(features, Mapping) and features.keys() == of_one.keys() == of_two.keys():
        output: Any = copy.copy(features)
        for name, value in features.items():
            output[name] = _repeated(value, copies, of_one[name], of_two[name])
        return output
    if isinstance(features, list | tuple):
        if len(of_two) == 2 * len(of_one):  # an entry for each image
            return features * copies
        if len(features) == len(of_one) == len(of_two):  # an entry for each layer
            layers = zip(features, of_one, of_two, strict=True)
            return type(features)(_repeated(layer, copies, one, two) for layer, one, two in layers)
    raise _NoRepetition


def _require_close(repeated: Any, encoded: Any) -> None:
    if isinstance(repeated, Mapping):
        for name, value in repeated.items():
            _require_close(value, encoded[name])
    elif isinstance(repeated, list | tuple):
        for value, other in zip(repeated, encoded, strict=True):
            _require_close(value, other)
    elif isinstance(repeated, Tensor):
        if repeated.shape != encoded.shape:
            raise _NoRepetition
        tolerance = 0.0  # for ids and masks
        if encoded.is_floating_point():
            tolerance = _ROUNDING * encoded.abs().max().item()
        if not torch.allclose(repeated.float(), encoded.float(), rtol=0, atol=tolerance):
            raise _NoRepetition
