"""Shader node trees for the package's materials."""

from typing import Any

import bpy

from editclevr_hf.scenes.materials import Material


class _Tree:
    def __init__(self, tree: Any) -> None:
        self.tree = tree
        tree.nodes.clear()

    def node(self, kind: str, inputs: dict[str | int, Any], **settings: Any) -> Any:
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

    def mix(self, share: Any, first: Any, second: Any) -> Any:
        return self.node("MixShader", {0: share, 1: first, 2: second})[0]


def build_material(material: Material) -> Any:
    made = bpy.data.materials.new("material")
    tree = _Tree(made.node_tree)

    def lobe(roughness: float) -> Any:
        inputs: dict[str | int, Any] = {"Color": (*material.gloss_color, 1), "Roughness": roughness}
        return tree.node("BsdfAnisotropic", inputs, distribution="GGX")[0]

    surface = tree.node("BsdfDiffuse", {"Color": (*material.color, 1)})[0]
    if material.gloss or material.grazing_gloss:
        broad, sharp = lobe(material.broad_roughness), lobe(material.sharp_roughness)
        grazing = tree.math("POWER", tree.node("LayerWeight", {"Blend": 0.5})["Facing"], 5)
        share = tree.math("MULTIPLY_ADD", grazing, material.grazing_gloss, material.gloss)
        surface = tree.mix(share, surface, tree.mix(material.sharp_share, broad, sharp))
    tree.node("OutputMaterial", {"Surface": surface})
    return made
