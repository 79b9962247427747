"""Every nth item is hidden, and ranked for light users and for heavy ones."""

import numpy as np

from coldray.trials.design import Design
from coldray.trials.partition import labels_of
from coldray.trials.roles import Role
from coldray.trials.scenario import Scenario
from coldray.trials.strata import stratify
from coldray.trials.trial import Query
from coldray.utils.base_settings import Settings
from coldray.utils.seeds import stream


class Toy(Scenario):
    class Section(Settings):
        every: int = 3

    task_names = ("light users", "heavy users")

    def __init__(self, dataset, config):
        super().__init__(dataset, config)
        every = config.section.every
        self.design = Design("folds", every, 1 / every, "toy")
        self.strata = stratify(np.flatnonzero(self.popularity), self.popularity, None, 2)

    def roles(self, seed, fold):
        folds = stream("toy", seed).permutation(len(self.popularity)) % self.design.folds
        return np.select([self.popularity == 0, folds == fold], [Role.EXCLUDED, Role.TEST], Role.WARM)

    def tasks(self, query, axes, seed, fold):
        interactions = self.interactions(fold)
        heavy = np.diff(interactions.history[:, axes.warm].indptr)[axes.users[query.users]] > 10
        for name, users in zip(self.task_names, (query.users[~heavy], query.users[heavy]), strict=True):
            labels = labels_of(interactions.test, axes.test)
            yield self.ranking_task(name, Query(query.content, users), labels, axes, stream(seed, fold))
