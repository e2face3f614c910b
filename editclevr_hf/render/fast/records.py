"""The tracer's memory, as numpy records.

A record fixes each array's offset at compile time. That proves to the compiler that the arrays
do not overlap, which it needs to know before it vectorises a loop.
"""

from typing import Any

import numpy as np

Record = Any

# Paths traced at once. Not a power of two, which would put every array in the same cache sets.
LANES = 336
MAX_OBJECTS = 31  # each takes one bit of a signed 32-bit integer
MISS, FLOOR = -1, 0  # the label of what a ray hit; object i has the label i + 1
NONE = -1  # the mesh of a rounded solid, and the texture of a plain material
FAR = np.float32(1e4)

_FLOAT, _INT, _VECTOR = np.dtype("f4"), np.dtype("i4"), np.dtype(("f4", (3,)))
_FLOATS = np.dtype(("f4", (LANES,)))
_INTS = np.dtype(("i4", (LANES,)))
_VECTORS = np.dtype(("f4", (3, LANES)))


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


PATHS = _record(
    # What a path carries from bounce to bounce.
    origin=_VECTORS,
    direction=_VECTORS,
    throughput=_VECTORS,  # the share of any further light that would reach the camera
    radiance=_VECTORS,  # the light gathered so far
    pixel=_INTS,  # the row of the output that its light is added to
    bounce=_INTS,
    surface=_INTS,  # the label of the surface that it stands on
    key=("u4", (LANES,)),  # of its random numbers
    sample=_FLOATS,  # its number among its pixel's paths
    stratum=_FLOATS,  # that number divided by their count
    blur=_FLOATS,  # the least GGX alpha that a gloss may have
    # The ray being cast, towards a light or onwards, and what it met.
    ray=_VECTORS,
    normal=_VECTORS,
    arriving=_VECTORS,  # from a light, unless an object is in the way
    reach=_FLOATS,  # the ray's length, which each nearer hit shortens
    hit=_INTS,  # a label
    triangle=_INTS,
    nearby=_INTS,  # bit i is set if the ray enters the bounding sphere of object i
    lanes=_INTS,  # room for a list of lanes
    # The material under each path.
    color=_VECTORS,
    gloss_color=_VECTORS,
    gloss=_FLOATS,
    grazing_gloss=_FLOATS,
    sharp_share=_FLOATS,
    sharp_alpha=_FLOATS,
    broad_alpha=_FLOATS,
    # The point of each light that the path samples.
    light_u=_FLOATS,
    light_v=_FLOATS,
    # The rays that come near one object, in that object's frame. They are packed without gaps,
    # so their index is called a slot, and `near_lane` gives each slot's lane.
    near_origin=_VECTORS,
    near_ray=_VECTORS,
    near_distance=_FLOATS,  # along the ray
    near_gap=_FLOATS,  # from there to the object
    near_lane=_INTS,
    # Whether a ray of the path has come near an object that an edit changes.
    meets_edit=_INTS,
)

MATERIAL = _record(
    color=_VECTOR,
    gloss_color=_VECTOR,
    gloss=_FLOAT,
    grazing_gloss=_FLOAT,
    sharp_share=_FLOAT,
    sharp_alpha=_FLOAT,
    broad_alpha=_FLOAT,
    texture=_INT,
    texels_per_unit=_FLOAT,
)

SOLID = _record(
    center=_VECTOR,
    bound=_FLOAT,  # the radius of its bounding sphere
    cos=_FLOAT,  # of its rotation
    sin=_FLOAT,
    # For a rounded solid: its core and bevel, in scene units.
    half_width=_FLOAT,
    radius=_FLOAT,
    half_height=_FLOAT,
    bevel=_FLOAT,
    # For a mesh: its scale, and where its data starts.
    size=_FLOAT,
    first_box=_INT,
    first_triangle=_INT,
)

# A ray that misses a box skips `span` boxes: itself and all within it. A leaf has `count`
# triangles, from `first` on.
BOX = _record(low=_VECTOR, high=_VECTOR, span=_INT, first=_INT, count=_INT)

# axes @ point + offsets gives a point's place along the two edges, and above the plane.
TRIANGLE = _record(axes=("f4", (3, 3)), offsets=_VECTOR, normals=("f4", (3, 3)))

# A square that emits `intensity` along `facing`; `across` and `down` are its edges.
LIGHT = _record(center=_VECTOR, across=_VECTOR, down=_VECTOR, facing=_VECTOR, intensity=_VECTOR)

# The ray of pixel (x, y) is corner + x * across + y * down.
CAMERA = _record(
    position=_VECTOR, corner=_VECTOR, across=_VECTOR, down=_VECTOR, forward=_VECTOR, width="u4"
)
