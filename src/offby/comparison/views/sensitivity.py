"""Describe what a verdict is sensitive to: outliers, or one dimension of dependence."""

from offby.comparison.differences import DecisiveDimension, OutlierSensitivity
from offby.comparison.views.method import format_columns, format_levels
from offby.inference.methods import DimensionKind
from offby.wording import format_p_value

_MAX_FEW_LEVELS = 15


def describe_outliers(sensitivity: OutlierSensitivity) -> str:
    """Return a phrase such as "3 more outliers like its largest error"."""
    example = "its worst cluster" if sensitivity.is_cluster else "its largest error"
    if sensitivity.added_count == 1:
        return f"one more outlier like {example}"
    return f"{sensitivity.added_count:,} more outliers like {example}"


def describe_p_values(decisive: DecisiveDimension, alpha: float) -> str:
    """Return the p-values with and without the dimension."""
    columns = format_columns(decisive.dimension.columns)
    if decisive.kind == DimensionKind.CLUSTER:
        context = f"clustered by {columns}"
    elif decisive.is_panel:
        context = "across them"
    else:
        context = "allowing for autocorrelation"
    return (
        f"{format_p_value(decisive.p_value, alpha)} {context}; "
        f"{format_p_value(decisive.p_value_without, alpha)} otherwise"
    )


def describe_dimension(decisive: DecisiveDimension, claim: str) -> str:
    """Return a clause on why `claim`, such as "the lead", does not hold across the dimension."""
    if decisive.kind == DimensionKind.CLUSTER:
        columns = format_columns(decisive.dimension.columns)
        return f"{claim} could be chance, given the clusters of {columns}"
    if not decisive.is_panel:
        return f"{claim} could be chance, given that errors are autocorrelated"
    across = f"the {decisive.cluster_count:,} series" if decisive.cluster_count else "these rows"
    levels = format_levels(decisive.dimension, decisive.level_count)
    obstacle = f"{levels} are too few"
    if decisive.level_count > _MAX_FEW_LEVELS:
        obstacle = f"it changes too much over the {levels}"
    goal = "last" if decisive.kind == DimensionKind.TIME else "hold for another fit"
    return f"{claim} is clear across {across}, but {obstacle} to show that it will {goal}"


def suggest_option(decisive: DecisiveDimension) -> str:
    """Name the option that switches off an inferred dimension."""
    keyword = "time" if decisive.kind & (DimensionKind.TIME | DimensionKind.ORDER) else "cluster"
    columns = format_columns(decisive.dimension.columns) or "the row order"
    return (
        f"If you know that the errors do not depend on {columns}, use --{keyword} none "
        f"({keyword}=False in Python)."
    )
