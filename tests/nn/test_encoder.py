import numpy as np
import torch
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch.testing import assert_close

from cosgnn.nn import encoder
from cosgnn.nn.encoder import FeatureEncoder


def test_encoding_equals_scikit_learn():
    rng = np.random.default_rng(0)
    attributes = (rng.normal(size=(30, 3)) * [1, 500, 0] + [0, -40, 7]).astype(np.float32)
    labels = rng.choice([-5, 2, 9, 2**40], (30, 2))
    labels[25:] = [[-9, 3], [3, 2], [2**41, 9], [2, 2], [9, -5]]
    weight = rng.integers(1, 4, 20)
    ours = FeatureEncoder(*map(torch.tensor, (attributes[:20], labels[:20], weight)))

    scaler = StandardScaler().fit(attributes[:20].astype(float), sample_weight=weight)
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(labels[:20])
    expected = np.hstack([scaler.transform(attributes.astype(float)), one_hot.transform(labels)])
    expected[:, 2] = 1  # the constant column
    assert_close(
        ours(torch.tensor(attributes), torch.tensor(labels)), torch.tensor(expected).float()
    )


def test_a_vocabulary_keeps_the_commonest_labels(monkeypatch):
    monkeypatch.setattr(encoder, "MAX_VOCABULARY", 2)
    labels, weight = torch.tensor([[1], [2], [2], [3]]), torch.tensor([1, 1, 1, 5])
    assert FeatureEncoder(torch.empty(4, 0), labels, weight).vocabulary.tolist() == [2, 3]
