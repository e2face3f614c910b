"""Shader node trees for the package's materials."""

from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.materials import TEXELS, Material, Texture


class _Tree:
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
        return self.node("MixShader", {0: share, 1: first, 2: second})[0]


def build_material(material: Material) -> Any:
    made = bpy.data.materials.new("material")
    made.cycles.use_bump_map_correction = False
    tree = _Tree(made.node_tree)
    color, normal = (*material.color, 1), {}
    if material.texture:
        color, normal["Normal"] = _project(tree, material.texture)

    def lobe(roughness: float) -> Any:
        inputs = {"Color": (*material.gloss_color, 1), "Roughness": roughness, **normal}
        return tree.node("BsdfAnisotropic", inputs, distribution="GGX")[0]

    surface = tree.node("BsdfDiffuse", {"Color": color, **normal})[0]
    if material.gloss or material.grazing_gloss:
        broad, sharp = lobe(material.broad_roughness), lobe(material.sharp_roughness)
        grazing = tree.math("POWER", tree.node("LayerWeight", {"Blend": 0.5})["Facing"], 5)
        share = tree.math("MULTIPLY_ADD", grazing, material.grazing_gloss, material.gloss)
        surface = tree.mix(share, surface, tree.mix(material.sharp_share, broad, sharp))
    tree.node("OutputMaterial", {"Surface": surface})
    return made


def _project(tree: _Tree, texture: Texture) -> tuple[Any, Any]:
    """The colour and the tilted normal, by the projection that `Texture` describes."""
    geometry, local = tree.node("NewGeometry", {}), tree.node("TexCoord", {})["Normal"]
    x, y, z = tree.node("SeparateXYZ", {0: tree.vector("ABSOLUTE", local)})

    def direction(usual: tuple[int, int, int], along: Any, *others: Any) -> Any:
        """In the world: the object's y axis if the normal is nearest `along`, else `usual`."""
        nearest = tree.math("GREATER_THAN", along, tree.math("MAXIMUM", *others))
        axis = tree.vector("MULTIPLY_ADD", nearest, np.subtract((0, 1, 0), usual), usual)
        moved = tree.node("VectorTransform", {0: axis}, convert_from="OBJECT", convert_to="WORLD")
        return tree.vector("NORMALIZE", moved[0])

    axes = direction((1, 0, 0), x, y, z), direction((0, 0, 1), z, x, y)
    offset = tree.vector("SUBTRACT", geometry["Position"], tree.node("ObjectInfo", {})["Location"])
    offset = tree.vector("DIVIDE", offset, [texture.span] * 3)
    place = tree.node(
        "CombineXYZ", {i: tree.vector("DOT_PRODUCT", offset, axes[i]) for i in (0, 1)}
    )
    color, slopes = (
        tree.node("TexImage", {0: place[0]}, image=_image(values), interpolation="Closest")[0]
        for values in (texture.texels[..., :3], -texture.texels[..., 3:])
    )
    normal = geometry["Normal"]
    for axis, slope in zip(axes, tree.node("SeparateXYZ", {0: slopes}), strict=False):
        normal = tree.vector("MULTIPLY_ADD", axis, slope, normal)
    return color, tree.vector("NORMALIZE", normal)


def _image(values: NDArray[Any]) -> Any:
    image = bpy.data.images.new("texture", TEXELS, TEXELS, float_buffer=True, is_data=True)
    pixels = np.ones((TEXELS, TEXELS, 4), np.float32)
    pixels[..., : values.shape[-1]] = values
    image.pixels.foreach_set(pixels.ravel())
    return image
