import numpy as np
import pytest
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
