"""The additive readout, against its definition."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.covariance import LedoitWolf

from editclevr_hf.tasks.objects.additive import fit_additive

COUNTS = [4, 2, 3]
TYPES = np.array(list(itertools.product(*map(range, COUNTS))))
# As in CoGenT: two shapes each have two of the colours, and the third has all.
SEEN = np.array([t for t in TYPES if t[2] == 2 or t[0] // 2 == t[2]])


def codes(labels):
    return np.hstack([np.eye(count)[ids] for count, ids in zip(COUNTS, labels.T, strict=True)])


def read(probes, vectors):
    return np.stack([probe.predict(vectors) for probe in probes], axis=1)


@pytest.mark.parametrize(("objects", "width"), [(300, 20), (40, 200)])
def test_an_object_is_read_as_the_nearest_prototype_in_mahalanobis_distance(objects, width):
    rng = np.random.default_rng(0)
    labels = SEEN[rng.integers(len(SEEN), size=objects)]
    effects, mixing = rng.normal(size=(sum(COUNTS), width)), rng.normal(size=(8, width))
    noise = rng.normal(size=(objects, 8)) @ mixing + rng.normal(size=(objects, width))
    vectors, queries = codes(labels) @ effects + noise, 3 * rng.normal(size=(200, width))

    fitted = np.linalg.lstsq(codes(labels), vectors, rcond=None)[0]
    precision = LedoitWolf().fit(vectors - codes(labels) @ fitted).precision_
    nearest = cdist(queries, codes(TYPES) @ fitted, "mahalanobis", VI=precision).argmin(axis=1)
    assert len(set(nearest)) > 10
    assert (read(fit_additive(vectors, labels, COUNTS), queries) == TYPES[nearest]).all()


def test_exactly_additive_vectors_are_read_in_combinations_that_were_never_seen():
    assert (read(fit_additive(codes(SEEN), SEEN, COUNTS), codes(TYPES)) == TYPES).all()


def test_vectors_that_never_vary_get_one_reading():
    probes = fit_additive(np.full((len(SEEN), 8), 8**-0.5), SEEN, COUNTS)
    assert (read(probes, np.full((7, 8), 8**-0.5)) == 0).all()


def test_the_widest_vectors_need_no_square_matrix():
    vectors = codes(SEEN) @ np.random.default_rng(0).normal(size=(sum(COUNTS), 65_536))
    assert (read(fit_additive(vectors, SEEN, COUNTS), vectors) == SEEN).all()
