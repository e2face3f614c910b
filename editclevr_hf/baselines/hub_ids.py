"""The Hub ids of the papers' backbones."""

BACKBONES = {
    "dino": "facebook/dino-vits8",
    "dinov2": "facebook/dinov2-base",
    "siglip2": "google/siglip2-base-patch16-384",
}
DINOV2_SMALL = "facebook/dinov2-small"
