"""The check that a backbone's tokens lie where the image has them."""

import numpy as np


def assert_tokens_follow_an_object(backbone):
    plain = np.full((240, 320, 3), 128, np.uint8)
    for y, x in [(50, 70), (50, 250), (190, 160)]:
        shown = plain.copy()
        shown[y - 14 : y + 14, x - 18 : x + 18] = 255, 0, 0
        with_object, without = backbone([shown, plain])
        moved = (with_object - without).norm(dim=2)
        row, column = divmod(int(moved.argmax()), moved.shape[1])
        height, width = 240 / moved.shape[0], 320 / moved.shape[1]
        assert abs((row + 0.5) * height - y) < 14 + height
        assert abs((column + 0.5) * width - x) < 18 + width
