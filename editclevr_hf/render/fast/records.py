"""The tracer's memory, as numpy records.

A record fixes each array's offset at compile time. That proves to the compiler that the arrays
do not overlap, which it needs to know before it vectorises a loop.
"""

from typing import Any

import numpy as np

Record = Any

# Paths traced at once. Not a power of two, which would put every array in the same cache sets.
LANES = 336
MAX_OBJECTS = 31
MISS, FLOOR = -1, 0  # what a ray hit; object i is i + 1
NONE = -1  # the mesh of a rounded solid, and the texture of a plain material
FAR = np.float32(1e4)


def _record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


def _vectors(*names: str) -> list[tuple[Any, ...]]:
    return [(name, "f4", (3, LANES)) for name in names]


def _numbers(kind: str, *names: str) -> list[tuple[Any, ...]]:
    return [(name, kind, (LANES,)) for name in names]


PATHS = _record(
    # What a path carries from bounce to bounce. `surface` is the one that it stands on.
    *_vectors("origin", "direction", "throughput", "radiance"),
    *_numbers("i4", "pixel", "bounce", "surface"),
    *_numbers("u4", "key"),
    *_numbers("f4", "sample", "stratum", "blur"),
    # The ray being cast, for light or onwards, and what it met.
    *_vectors("ray", "normal", "arriving"),
    *_numbers("f4", "reach"),
    *_numbers("i4", "hit", "triangle", "nearby", "lanes"),
    # The material under each path.
    *_vectors("color", "gloss_color"),
    *_numbers("f4", "gloss", "grazing_gloss", "sharp_share", "sharp_alpha", "broad_alpha"),
    *_numbers("f4", "light_u", "light_v"),
    # The rays that come near one object, in that object's frame.
    *_vectors("near_origin", "near_ray"),
    *_numbers("f4", "near_distance", "near_gap"),
    *_numbers("i4", "near_lane"),
    *_numbers("i4", "meets_edit"),
)

MATERIAL = _record(
    ("color", "f4", (3,)),
    ("gloss_color", "f4", (3,)),
    *((name, "f4") for name in ("gloss", "grazing_gloss", "sharp_share")),
    *((name, "f4") for name in ("sharp_alpha", "broad_alpha")),
    ("texture", "i4"),
    ("texels_per_unit", "f4"),
)

SOLID = _record(
    ("center", "f4", (3,)),
    *((name, "f4") for name in ("bound", "cos", "sin")),
    *((name, "f4") for name in ("half_width", "radius", "half_height", "bevel", "size")),
    *((name, "i4") for name in ("first_box", "first_triangle")),
)

# A ray that misses a box skips `span` boxes: itself and all within it. A leaf has triangles.
BOX = _record(
    *((name, "f4", (3,)) for name in ("low", "high")),
    *((name, "i4") for name in ("span", "first", "count")),
)

# axes @ point + offsets gives a point's place along the two edges, and above the plane.
TRIANGLE = _record(("axes", "f4", (3, 3)), ("offsets", "f4", (3,)), ("normals", "f4", (3, 3)))

# A square that emits `intensity` along `facing`; `across` and `down` are its edges.
LIGHT = _record(
    *((name, "f4", (3,)) for name in ("center", "across", "down", "facing", "intensity"))
)

# The ray of pixel (x, y) is corner + x * across + y * down.
CAMERA = _record(
    *((name, "f4", (3,)) for name in ("position", "corner", "across", "down", "forward")),
    ("width", "u4"),
)
