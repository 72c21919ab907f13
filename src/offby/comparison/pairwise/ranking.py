"""From the results of all pairs to each model's relative skill, win rate and standing."""

from dataclasses import replace

import numpy as np

from offby.batch import Floats, Integers
from offby.comparison.differences import Differences
from offby.comparison.pairwise.pairs import create_differences
from offby.comparison.record import Pairwise, Scores
from offby.inference.multiplicity import adjust_holm, find_non_rejected
from offby.inference.ranking import RELATIVE_TOLERANCE, rank_scores
from offby.metrics.metric import Metric


def rank_by_pairs(
    metric: Metric,
    own: Scores,
    counts: Integers,
    tested: Floats,
    pairs: list[tuple[int, int]],
    alpha: float,
) -> tuple[Scores, Differences]:
    """`own` are the scores on each model's own rows, and `tested` comes from `compare_pairs`."""
    first, second, wins = tested[:3]
    model, other = np.array(pairs).T

    def over_rivals(mine: Floats, theirs: Floats) -> tuple[Floats, Floats]:
        """Each model's total over the pairs that have a value, and their number."""
        total, rivals = np.zeros((2, *own.values.shape))
        for places, values in ((model, mine), (other, theirs)):
            np.add.at(total, places, np.where(np.isnan(values), 0, values))
            np.add.at(rivals, places, ~np.isnan(values))
        return total, rivals

    # As in scoringutils: the geometric mean of a model's ratios, with that of 1 to itself.
    logs = np.where(first == second, 0, np.log(first / second))
    total, rivals = over_rivals(logs, -logs)
    has_ratio = metric.best == "lowest" and not ((first < 0) | (second < 0)).any()
    skill = np.where((rivals > 0) & has_ratio, np.exp(total / (rivals + 1)), np.nan)
    win_rate = np.divide(*over_rivals(wins, 1 - wins))
    behind = np.sign(metric.badness(first) - metric.badness(second))
    losses, rivals = over_rivals(np.maximum(behind, 0), np.maximum(-behind, 0))
    losses = np.where(rivals > 0, losses / rivals, np.nan)

    ranks = _ranks(skill if has_ratio else losses)
    head_to_head = _ranks(np.where(np.isnan(losses), np.nan, _ranks(losses) * len(ranks) + ranks))
    # A pair counts against a rival only where the leader is ahead in it.
    leads = np.where(head_to_head[model] == 1, behind < 0, behind > 0)
    differences = create_differences(first, second, tested[3:], head_to_head > 0)
    p = differences.p_checked
    adjusted = adjust_holm(p)
    plain, allowing = (np.where(leads | np.isnan(own), own, 1) for own in (p, adjusted))
    standing = find_non_rejected(head_to_head, pairs, plain, allowing, alpha)
    standing |= (head_to_head == 0) & ~np.isnan(own.values)  # it met no other model
    scores = replace(own, ranks=ranks, pairwise=Pairwise(counts, skill, win_rate, head_to_head))
    return scores, replace(differences, not_beaten=standing)


def rank_own_scores(metric: Metric, own: Scores, counts: Integers) -> Scores:
    """For a metric such as coverage, which has a target and no ratio."""
    ranks, none = _ranks(metric.badness(own.values)), np.full(own.values.shape, np.nan)
    return replace(own, ranks=ranks, pairwise=Pairwise(counts, none, none, ranks))


def _ranks(badness: Floats) -> Integers:
    return rank_scores(badness, np.nan_to_num(RELATIVE_TOLERANCE * np.abs(badness), posinf=0))
