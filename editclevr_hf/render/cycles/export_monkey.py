"""A script that saves Blender's monkey primitive as JSON, to the path that is its last argument.

It runs under bpy and inside any `blender` executable, whose Python may lack numpy.
"""

import json
import sys
from pathlib import Path

import bpy

if __name__ == "__main__":
    bpy.ops.mesh.primitive_monkey_add()
    mesh = bpy.context.object.data
    # Fans, since Blender's own way to split a quad may change between versions.
    faces = [list(polygon.vertices) for polygon in mesh.polygons]
    triangles = [(face[0], face[i], face[i + 1]) for face in faces for i in range(1, len(face) - 1)]
    vertices = [tuple(vertex.co) for vertex in mesh.vertices]
    Path(sys.argv[-1]).write_text(json.dumps([vertices, triangles]))
