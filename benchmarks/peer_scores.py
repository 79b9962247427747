"""Scores one split with warm-transfer 0.1.0's methods. benchmarks/parity.py calls it in the peer's environment.

python peer_scores.py SPLIT.npz SCORES.npz METHOD...
"""

import sys

import numpy as np
import pandas as pd
from warmtransfer.methods import methods
from warmtransfer.similarity import content_similarity
from warmtransfer.types import ItemFeatures, TransferInputs

split = np.load(sys.argv[1])
users = np.arange(len(split["U"]))
ends = np.cumsum([len(split[name]) for name in ("warm", "validation", "test")])
warm, validation, test = (
    ItemFeatures(np.arange(end - len(split[name]), end), split[name])
    for name, end in zip(("warm", "validation", "test"), ends, strict=True)
)


def pairs(matrix, items):
    rows, columns = matrix.nonzero()
    return pd.DataFrame({"user_id": rows, "item_id": items.item_ids[columns], "weight": 1.0})


inputs = TransferInputs(
    donor_scores=pd.DataFrame(split["U"] @ split["V"].T)
    .stack()
    .rename_axis(["user_id", "item_id"])
    .reset_index(name="score"),
    train_interactions=pairs(split["R"], warm),
    warm_features=warm,
    cold_features=test,
    similarity=content_similarity(test, warm),
    embeddings={"user": split["U"], "item": split["V"], "user_ids": users, "item_ids": warm.item_ids},
    val_cold_features=validation,
    val_similarity=content_similarity(validation, warm),
    val_interactions=pairs(split["labels"], validation),
)
found = {name: methods.get(name)().fit(inputs).predict(users, test.item_ids) for name in sys.argv[3:]}
np.savez(
    sys.argv[2], **{name: f.pivot(index="user_id", columns="item_id", values="score") for name, f in found.items()}
)
