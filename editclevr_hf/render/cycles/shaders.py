"""Shader node trees for the package's materials."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.materials import TEXELS, Material, Texture


class _Tree:
    """Builds a shader node tree. Each method adds a node and returns its output."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        tree.nodes.clear()

    def node(self, kind: str, inputs: dict[Any, Any], **settings: Any) -> Any:
        """Add a node. An input is either a value or another node's output socket."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, setting in settings.items():
            setattr(node, name, setting)
        for key, value in inputs.items():
            if isinstance(value, bpy.types.NodeSocket):
                self.tree.links.new(value, node.inputs[key])
            else:
                node.inputs[key].default_value = value
        return node.outputs

    def math(self, operation: str, *operands: Any) -> Any:
        return self.node("Math", dict(enumerate(operands)), operation=operation)[0]

    def vector(self, operation: str, *operands: Any) -> Any:
        outputs = self.node("VectorMath", dict(enumerate(operands)), operation=operation)
        return outputs["Value" if operation == "DOT_PRODUCT" else "Vector"]

    def mix(self, share: Any, first: Any, second: Any) -> Any:
        """Mix two shaders. `share` is the second's."""
        return self.node("MixShader", {0: share, 1: first, 2: second})[0]


def build_material(material: Material) -> Any:
    """Create the Blender material that reflects as `material` describes."""
    blender_material = bpy.data.materials.new("material")
    blender_material.cycles.use_bump_map_correction = False
    tree = _Tree(blender_material.node_tree)
    if material.texture:
        color, normal = _project(tree, material.texture)
        normal_input = {"Normal": normal}
    else:
        color = (*material.color, 1)
        normal_input = {}

    def lobe(roughness: float) -> Any:
        inputs = {"Color": (*material.gloss_color, 1), "Roughness": roughness, **normal_input}
        return tree.node("BsdfAnisotropic", inputs, distribution="GGX")[0]

    surface = tree.node("BsdfDiffuse", {"Color": color, **normal_input})[0]
    if material.gloss or material.grazing_gloss:
        broad, sharp = lobe(material.broad_roughness), lobe(material.sharp_roughness)
        one_minus_cos = tree.node("LayerWeight", {"Blend": 0.5})["Facing"]
        grazing = tree.math("POWER", one_minus_cos, 5)
        share = tree.math("MULTIPLY_ADD", grazing, material.grazing_gloss, material.gloss)
        surface = tree.mix(share, surface, tree.mix(material.sharp_share, broad, sharp))
    tree.node("OutputMaterial", {"Surface": surface})
    return blender_material


def _project(tree: _Tree, texture: Texture) -> tuple[Any, Any]:
    """Return the colour and the tilted normal, by the projection that `Texture` describes."""
    geometry = tree.node("NewGeometry", {})
    local_normal = tree.node("TexCoord", {})["Normal"]
    x, y, z = tree.node("SeparateXYZ", {0: tree.vector("ABSOLUTE", local_normal)})

    def texture_axis(default: tuple[int, int, int], component: Any, *others: Any) -> Any:
        """Return, in world axes, `default`; or the object's y axis if `component` is largest."""
        is_largest = tree.math("GREATER_THAN", component, tree.math("MAXIMUM", *others))
        axis = tree.vector("MULTIPLY_ADD", is_largest, np.subtract((0, 1, 0), default), default)
        moved = tree.node("VectorTransform", {0: axis}, convert_from="OBJECT", convert_to="WORLD")
        return tree.vector("NORMALIZE", moved[0])

    column_axis = texture_axis((1, 0, 0), x, y, z)
    row_axis = texture_axis((0, 0, 1), z, x, y)
    offset = tree.vector("SUBTRACT", geometry["Position"], tree.node("ObjectInfo", {})["Location"])
    offset = tree.vector("DIVIDE", offset, [texture.span] * 3)
    column = tree.vector("DOT_PRODUCT", offset, column_axis)
    row = tree.vector("DOT_PRODUCT", offset, row_axis)
    place = tree.node("CombineXYZ", {0: column, 1: row})[0]

    def look_up(values: NDArray[Any]) -> Any:
        return tree.node("TexImage", {0: place}, image=_image(values), interpolation="Closest")[0]

    color = look_up(texture.texels[..., :3])
    tilts = tree.node("SeparateXYZ", {0: look_up(-texture.texels[..., 3:])})
    normal = tree.vector("MULTIPLY_ADD", column_axis, tilts[0], geometry["Normal"])
    normal = tree.vector("MULTIPLY_ADD", row_axis, tilts[1], normal)
    return color, tree.vector("NORMALIZE", normal)


def _image(values: NDArray[Any]) -> Any:
    image = bpy.data.images.new("texture", TEXELS, TEXELS, float_buffer=True, is_data=True)
    pixels = np.ones((TEXELS, TEXELS, 4), np.float32)
    pixels[..., : values.shape[-1]] = values
    image.pixels.foreach_set(pixels.ravel())
    return image
