"""Who leads on one metric, who is still in the running, and how a sentence names them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from offby.comparison.differences import DecisiveDimension, OutlierSensitivity
from offby.comparison.record import ComparisonRecord
from offby.comparison.views.tables import orient_pair
from offby.metrics.metric import Metric
from offby.wording import listed, ordinal


@dataclass(frozen=True)
class Contest:
    """The leader on one metric, and the rival that the verdict turns on."""

    record: ComparisonRecord
    metric: Metric

    @cached_property
    def order(self) -> list[int]:
        ranks = self.record.overall.scores[self.metric.name].leading[:, 0]
        return sorted((m for m in self.record.standing if ranks[m]), key=ranks.__getitem__)

    @cached_property
    def leaders(self) -> list[int]:
        ranks = self.record.overall.scores[self.metric.name].leading[:, 0]
        return [model for model in self.order if ranks[model] == 1]

    @cached_property
    def is_tested(self) -> bool:
        if not self.metric.testable or self.record.choices.interval == "none":
            return False
        return not np.isnan(self.record.overall.differences_on(self.metric).p_value).all()

    @cached_property
    def contenders(self) -> list[int]:
        if not self.is_tested:
            return self.order
        standing = self.record.overall.differences_on(self.metric).not_beaten[:, 0]
        return [model for model in self.order if standing[model]]

    @property
    def is_won(self) -> bool:
        return self.is_tested and self.contenders == self.leaders != self.order

    @cached_property
    def rival(self) -> int:
        """The nearest one whose own test is open, or else simply the nearest."""
        others = [model for model in self.order if model not in self.leaders] or self.order[1:]
        alpha, open_to = 1 - self.record.choices.level, set(self.contenders) - set(self.leaders)
        pairs = (m for m in others if m in open_to and self.is_tested)
        return next((m for m in pairs if not self.get_checked_p_value(m) < alpha), others[0])

    @property
    def is_level(self) -> bool:
        return len(self.leaders) == len(self.order)

    @cached_property
    def decisive_dimension(self) -> DecisiveDimension | None:
        """The one dimension that leaves the test against the rival inconclusive."""
        if not self.is_tested or self.is_won or self.is_level or self.check_outliers(self.rival):
            return None
        tests = self.record.overall.tests
        return tests.find_decisive_dimension(self.metric, self.order[0], [self.rival], 0)

    def get_checked_p_value(self, rival: int) -> float:
        """Return the p-value against `rival` after one more outlier of the leader."""
        differences = self.record.overall.differences_on(self.metric)
        return float(differences.p_checked[self.record.pair_of(self.order[0], rival), 0])

    def check_outliers(self, rival: int) -> OutlierSensitivity | None:
        """Stress test the claim that the leader is better than `rival`."""
        pair = self.record.pair_of(self.order[0], rival)
        side = self.record.pairs[pair].index(self.order[0])
        differences = self.record.overall.differences_on(self.metric)
        return differences.check_outliers(self.metric, pair, side, 0, 1 - self.record.choices.level)

    def find_outlier_sensitive_rival(self) -> tuple[int, OutlierSensitivity] | None:
        """If the leader wins every test, return the rival that the fewest outliers would save."""
        if not self.is_tested:
            return None
        weakest = None
        for rival in self.order[len(self.leaders) :]:
            sensitivity = self.check_outliers(rival)
            if sensitivity is None:
                if rival in self.contenders:
                    return None
            elif weakest is None or sensitivity.added_count < weakest[1].added_count:
                weakest = rival, sensitivity
        return weakest

    def against(self, rival: int) -> list[float]:
        return orient_pair(self.record, self.metric, self.order[0], rival)

    def scores(self, rival: int) -> tuple[float, float]:
        """The leader's and the rival's, on the rows that both have."""
        record, leader = self.record, self.order[0]
        if record.is_pairwise and self.metric.testable:
            first, second = record.overall.differences_on(self.metric).get_shared_scores(
                record.pair_of(leader, rival)
            )
            is_forward = record.pairs[record.pair_of(leader, rival)][0] == leader
            if not math.isnan(first):
                return (first, second) if is_forward else (second, first)
        values = record.overall.scores[self.metric.name].values[:, 0]
        return float(values[leader]), float(values[rival])

    def names(self, models: list[int], most: int = 4) -> str:
        return listed([self.record.models[model] for model in models], most)

    @property
    def named(self) -> list[int]:
        """The contenders that the verdict names, where there is no winner."""
        return self.contenders[: 2 if self.record.has_long_names else 4]

    def refer_to(self, model: int) -> str:
        """A long name is not said twice."""
        is_open = self.is_tested and not self.is_won
        if is_open and self.record.has_long_names and model in self.named:
            return f"the {ordinal(self.named.index(model) + 1)}"
        return self.record.models[model]

    @property
    def subject(self) -> str:
        """The leader, at the start of a sentence."""
        name = self.refer_to(self.order[0])
        return name if name in self.record.models else name.capitalize()
