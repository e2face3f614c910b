"""Surface materials, as numbers from which every renderer builds the same reflectance."""

from dataclasses import dataclass

Color = tuple[float, float, float]
WHITE: Color = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Material:
    """A diffuse base mixed with a gloss of two GGX lobes.

    The gloss's share is `gloss + grazing_gloss * (1 - cos)^5`, by the angle of view. A lobe's
    GGX alpha is its roughness squared.
    """

    color: Color
    gloss: float = 0.0
    grazing_gloss: float = 0.0
    gloss_color: Color = WHITE
    sharp_share: float = 0.0
    sharp_roughness: float = 0.1
    broad_roughness: float = 0.447


def rubber(color: Color) -> Material:
    return Material(color, gloss=0.02, grazing_gloss=0.4, broad_roughness=0.6)


def metal(color: Color) -> Material:
    return Material(color, gloss=1.0, gloss_color=color, sharp_share=0.6)
