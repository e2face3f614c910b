"""Find objects by k-means on a backbone's tokens: the baseline that a slot model has to beat."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from sklearn.cluster import KMeans
from threadpoolctl import ThreadpoolController

from editclevr_hf.arguments import whole_number
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.predictions import Objects


class KMeansObjects:
    """Clusters each image's tokens. A cluster's patches are a mask, and their mean its vector."""

    def __init__(self, name: str, backbone: Backbone, clusters: int) -> None:
        if len(backbone.layers) > 1:
            raise InputError("k-means finds other masks in each layer, so give it one layer a run")
        self.name = name
        self._backbone = backbone
        self._clusters = whole_number("clusters", clusters, 1)
        self._threads = ThreadpoolController()
        self.details = backbone.details | {"clusters": self._clusters}

    def __call__(self, images: Sequence[Image]) -> list[Objects]:
        """Return each image's clusters as objects."""
        grids = self._backbone(images).cpu().numpy()
        # On a few hundred tokens, threads cost time, and their order would change the sums.
        with self._threads.limit(limits=1):
            return [self._objects(grid) for grid in grids]

    def _objects(self, grid: NDArray[Any]) -> Objects:
        rows, columns, width = grid.shape
        tokens = grid.reshape(rows * columns, width)
        # By direction, since a few tokens of a ViT are many times as long as the others.
        directions = tokens / np.linalg.norm(tokens, axis=1, keepdims=True).clip(1e-12)
        clusters = min(self._clusters, len(tokens))
        labels = KMeans(clusters, n_init=3, random_state=0).fit_predict(directions)
        members = (labels == np.unique(labels)[:, None]).astype(np.float32)
        vectors = members @ tokens / members.sum(axis=1, keepdims=True)
        return Objects(vectors, members.reshape(-1, rows, columns))
