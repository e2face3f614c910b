"""Find the random generators that an encoder may draw from, and seed them for one call."""

import gc
import random
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, TypeVar

import numpy as np
import xxhash

T = TypeVar("T")

# The search for generators stays short, even if the encoder holds a whole dataset.
_MAX_OBJECTS, _MAX_ITEMS_PER_OBJECT = 100_000, 1000
# Their code is not searched. It draws from the global generators, or from one that it is given.
_LIBRARIES = {
    *sys.stdlib_module_names,
    "numpy",
    "pandas",
    "PIL",
    "scipy",
    "sklearn",
    "torch",
    "torchvision",
    "datasets",
    "editclevr_hf",
    "huggingface_hub",
    "timm",
    "transformers",
}
_PLAIN_DATA = (str, bytes, int, float, type(None), np.ndarray, np.generic, CodeType, FrameType)

# The global generators serve all threads, so only one call at a time can have them seeded.
_GLOBAL_GENERATORS = threading.RLock()


@dataclass(frozen=True)
class Generator:
    """The same three operations on a generator of any library."""

    get_state: Callable[[], Any]
    set_state: Callable[[Any], object]
    seed: Callable[[int], object]


def call_seeded(function: Callable[[], T], key: str, held: list[Generator]) -> tuple[T, bool]:
    """Call a function with every generator seeded from `key`, and then put them back.

    Args:
        function: What to call.
        key: Any text. Equal keys give equal draws.
        held: The generators to seed besides the global ones.

    Returns:
        The function's result, and whether it drew from any of the generators.
    """
    with _GLOBAL_GENERATORS:
        known = _torch_generators()
        with _entropy_for_numpy() as entropy:
            generators = {
                "python": _python_generator(random),
                "numpy": _legacy_numpy_generator(np.random),
                "entropy": _python_generator(entropy),
                **{name: _torch_generator(generator) for name, generator in known.items()},
                **_mps_generators(),
                **{f"held {index}": generator for index, generator in enumerate(held)},
            }
            try:
                result, drew = _call_with(function, key, generators)
            finally:
                drew_unseeded = _rewind_new_torch_generators(known)
        if drew_unseeded:
            return call_seeded(function, key, held)
        return result, drew


def _call_with(
    function: Callable[[], T], key: str, generators: dict[str, Generator]
) -> tuple[T, bool]:
    original = {name: generator.get_state() for name, generator in generators.items()}
    try:
        for name, generator in generators.items():
            # Each gets a seed of its own, or two of one kind would repeat each other.
            generator.seed(xxhash.xxh3_64_intdigest(f"{key}/{name}".encode()))
        seeded = {name: generator.get_state() for name, generator in generators.items()}
        result = function()
        after = {name: generator.get_state() for name, generator in generators.items()}
        return result, not _same_state(seeded, after)
    finally:
        for name, generator in generators.items():
            generator.set_state(original[name])


def _same_state(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_same_state(first[key], second[key]) for key in first)
    if hasattr(first, "shape"):
        return bool(np.array_equal(first, second))
    return bool(first == second)


@contextmanager
def _entropy_for_numpy() -> Iterator[random.Random]:
    """Stand in for the system's entropy, which seeds a new `np.random.default_rng()`."""
    module: Any = np.random.bit_generator
    system, stand_in = module.randbits, random.Random(0)
    module.randbits = stand_in.getrandbits
    try:
        yield stand_in
    finally:
        module.randbits = system


def _torch_generators() -> dict[str, Any]:
    """Return torch's global generators. A GPU has none until it is first used."""
    torch = sys.modules.get("torch")
    if torch is None:
        return {}
    generators = {"cpu": torch.default_generator}
    for generator in (*torch.cuda.default_generators, *torch.xpu.default_generators):
        generators[str(generator.device)] = generator
    return generators


def _mps_generators() -> dict[str, Generator]:
    torch = sys.modules.get("torch")
    if torch is None or not torch.backends.mps.is_available():
        return {}
    return {
        "mps": Generator(torch.mps.get_rng_state, torch.mps.set_rng_state, torch.mps.manual_seed)
    }


def _rewind_new_torch_generators(known: dict[str, Any]) -> bool:
    """Undo the draws of a call that imported torch or started a GPU, and tell if it made any."""
    drew = False
    for name, generator in _torch_generators().items():
        if name not in known:
            state = generator.get_state()
            generator.manual_seed(generator.initial_seed())
            drew |= not _same_state(state, generator.get_state())
    return drew


def _python_generator(generator: Any) -> Generator:
    return Generator(generator.getstate, generator.setstate, generator.seed)


def _torch_generator(generator: Any) -> Generator:
    return Generator(generator.get_state, generator.set_state, generator.manual_seed)


def _numpy_generator(bits: Any) -> Generator:
    def seed(number: int) -> None:
        bits.state = type(bits)(number).state

    return Generator(lambda: bits.state, partial(setattr, bits, "state"), seed)


def _legacy_numpy_generator(generator: Any) -> Generator:
    get_state = partial(generator.get_state, legacy=False)

    def seed(number: int) -> None:
        # Its own `seed` takes only 32 bits, and only for one kind of bit generator.
        kind = getattr(np.random, get_state()["bit_generator"])
        generator.set_state(kind(number).state | {"has_gauss": 0, "gauss": 0.0})

    return Generator(get_state, generator.set_state, seed)


def held_generators(encoder: object) -> list[Generator]:
    """Return the generators that an encoder refers to, directly or not, nearest first."""
    found: list[Generator] = []
    seen = {id(encoder): encoder}  # the values keep the ids in use
    queue = deque([encoder])
    while queue:
        value = queue.popleft()
        if generator := _as_generator(value):
            found.append(generator)
        elif len(seen) < _MAX_OBJECTS:
            for other in _references(value)[:_MAX_ITEMS_PER_OBJECT]:
                if id(other) not in seen and not issubclass(type(other), _PLAIN_DATA):
                    seen[id(other)] = other
                    queue.append(other)
    return found


def _as_generator(value: Any) -> Generator | None:
    kind = type(value)  # `isinstance` would run the code of lazy proxies
    if issubclass(kind, np.random.Generator):
        return _numpy_generator(value.bit_generator)
    if issubclass(kind, np.random.BitGenerator):
        return _numpy_generator(value)
    if issubclass(kind, np.random.RandomState):
        return _legacy_numpy_generator(value)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return _python_generator(value)
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Generator):
        return _torch_generator(value)
    return None


def _references(value: Any) -> list[Any]:
    """Return the objects that a value holds, or that its code names."""
    kind = type(value)
    if issubclass(kind, ModuleType):  # only the names that a function uses are followed into it
        return []
    if issubclass(kind, type):
        return [] if _is_library(value.__module__) else [*vars(value).values(), *value.__bases__]
    if kind is FunctionType:
        held = [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
        return held + _named_objects(value)
    return gc.get_referents(value)


def _named_objects(function: FunctionType) -> list[Any]:
    """Return the globals that a function names, such as `rng` or `utils.rng`."""
    if _is_library(function.__globals__.get("__name__")):
        return []
    names = _names_in(function.__code__)
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    # A module may also be imported inside the function, or by the function around it.
    named += [sys.modules[name] for name in names if name in sys.modules]
    for cell in function.__closure__ or ():
        named += gc.get_referents(cell)
    visited = set()
    for value in named:  # the list grows, so that `package.utils.rng` is reached
        if issubclass(type(value), ModuleType) and id(value) not in visited:
            visited.add(id(value))
            members = object.__getattribute__(value, "__dict__")  # leaves a lazy module unloaded
            if not _is_library(members.get("__name__")):
                named += [members[name] for name in names if name in members]
    return named


def _names_in(code: CodeType) -> list[str]:
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a comprehension, or an inner function
            names += _names_in(constant)
    return names


def _is_library(module_name: object) -> bool:
    return str(module_name).partition(".")[0] in _LIBRARIES
