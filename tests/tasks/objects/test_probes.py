import warnings

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.neural_network import MLPClassifier

from editclevr_hf.tasks.objects.probes import fit_probe


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("classes", [2, 3])
def test_a_stored_probe_predicts_as_scikit_learn_does(classes):
    vectors = np.random.default_rng(0).normal(size=(120, 6))
    labels = vectors[:, :classes].argmax(axis=1) * 2
    reference = MLPClassifier((512, 512), early_stopping=True, random_state=42).fit(vectors, labels)
    probe = fit_probe(vectors, labels, "mlp", 1)
    assert (probe.predict(vectors) == reference.predict(vectors)).all()


@pytest.mark.floors
@pytest.mark.parametrize("c", [0.05, 1, 20])
def test_c_is_the_inverse_penalty_in_every_scikit_learn(c):
    vectors = np.random.default_rng(0).normal(size=(120, 6))
    labels = vectors[:, :3].argmax(axis=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", FutureWarning)
        [layer] = fit_probe(vectors, labels, "linear", c).layers
    weights, bias = layer[:-1], layer[-1]
    # At the optimum, the penalty's gradient cancels that of the summed cross-entropy.
    errors = softmax(vectors @ weights + bias, axis=1) - np.eye(3)[labels]
    assert weights / c == pytest.approx(-vectors.T @ errors, abs=0.02)
