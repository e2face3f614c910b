"""The Hub ids of the papers' frozen models, and the shapes of their outputs."""

BACKBONES = {
    "dino": "facebook/dino-vits8",
    "dinov2": "facebook/dinov2-base",
    "siglip2": "google/siglip2-base-patch16-384",
}
DINOV2_SMALL = "facebook/dinov2-small"
T5_BASE, T5_SMALL = "google-t5/t5-base", "google-t5/t5-small"

# With these, a recipe can be timed without a download.
TOKEN_SHAPES = {BACKBONES["dino"]: (784, 384), DINOV2_SMALL: (256, 384)}  # (tokens, width)
TEXT_WIDTHS = {T5_BASE: 768, T5_SMALL: 512}
