"""What some users did with one set of candidates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Judgments:
    """What some `users`, in ascending rows, did with one set of candidates. The matrices are 0/1, (users, candidates).

    A pair that is `masked` is no candidate, and no label.
    """

    users: np.ndarray
    labels: sparse.csr_array
    masked: sparse.csr_array

    @property
    def relevant(self) -> np.ndarray:
        """Each user's number of labels."""
        return np.diff(self.labels.indptr)
