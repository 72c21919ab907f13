"""Which rows may err alike, going by the names of the columns that they share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from offby.batch import Grouping, Roles
from offby.inputs.request import Request, is_off
from offby.keys.names import ColumnKind, fits, is_model_label_name, kind_of, simplify_name

_ENTITY = (
    r"(cust(omer)?|client|patient|person|subject|participant|respondent|student|employee|user"
    r"|account|household|member|policy(_?holder)?|player|store|shop|outlet|branch|warehouse|item"
    r"|product|article|sku|location|site|station|sensor|meter|device|machine|vehicle|school"
    r"|hospital|clinic|firm|company|ticker|entity|cluster|country|county|city)"
    r"(_?(id|no|nr|num|number|nbr|code|key|name))?"
)
_REPEAT = (
    r"((cv|random)_?)?(rep|repeat|repetition|replicat\w+|run|iter|iteration|seed|state)(_\w+)?"
)


def is_entity_name(name: str) -> bool:
    is_id = kind_of(name) in (ColumnKind.ID, ColumnKind.SERIES) or fits(r"(.+_)?ids", name)
    return (is_id or fits(_ENTITY, name)) and not is_model_label_name(name)


def get_entity_noun(name: str) -> str | None:
    """Return a plural such as "stores" for `store_id`, or None if `name` has no known noun."""
    if (match := re.fullmatch(_ENTITY, simplify_name(name))) is None:
        return None
    noun = "customer" if match[1] == "cust" else match[1].replace("_", "")
    if noun.endswith("y"):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith("ch") else f"{noun}s"


def fold_kind(name: str) -> str | None:
    """Whether a column is named like a "fold", a "repeat", or neither."""
    if kind_of(name) not in (ColumnKind.FOLD, ColumnKind.ID):
        return None
    if fits(_REPEAT, name):
        return "repeat"
    return "fold" if kind_of(name) is ColumnKind.FOLD else None


def fold_groupings(kinds: Mapping[str, str | None]) -> list[Grouping]:
    """Each fit is one fold of one repeat. Luck may also go with a whole fold, or a whole seed."""
    folds, repeats = ([n for n in kinds if kinds[n] == kind] for kind in ("fold", "repeat"))
    groupings = [Grouping("repeat", tuple(repeats))] if repeats else []
    if folds:
        groupings += [Grouping("fold", (*repeats, *folds)), Grouping("fold", tuple(folds))]
    return list(dict.fromkeys(groupings))


def parts_of_id(roles: Roles, request: Request) -> list[str]:
    """An id of several columns, such as a place and a day, has entities among them."""
    if request.id is None or len(roles.id) < 2:
        return []
    return [name for name in roles.id if name != roles.time and kind_of(name) is None]


def drop_guess(roles: Roles, column: str) -> Roles:
    """The roles without the groupings that were guessed from this column."""
    guessed = roles.groupings or ()
    if Grouping("date", (column,)) in guessed and roles.time == column:
        roles = replace(roles, time=None)
    return replace(roles, groupings=tuple(g for g in guessed if column not in g.columns))


def all_groupings(roles: Roles, request: Request) -> tuple[Grouping, ...]:
    """Those that the user named, and those that were guessed."""
    guessed = guessed_groupings(roles, request)
    groupings = []
    if roles.cluster:
        is_named = request.cluster is not None and not request.is_cluster_inferred
        groupings.append(Grouping("cluster", roles.cluster, is_named=is_named))
    if roles.time is not None and not any(g.columns == (roles.time,) for g in guessed):
        groupings.append(Grouping("time", (roles.time,), is_named=request.time is not None))
    return (*groupings, *guessed)


def guessed_groupings(roles: Roles, request: Request) -> Sequence[Grouping]:
    """Among a table's columns, or else among the names of the arrays."""
    if roles.groupings is not None:
        return roles.groupings
    groupings = []
    keys = [name for name in roles.keys if name not in roles.cluster and name != roles.time]
    if not is_off(request.cluster):
        groupings = fold_groupings({name: fold_kind(name) for name in keys})
        named = [*filter(is_entity_name, keys), *parts_of_id(roles, request)]
        for name in () if roles.cluster else dict.fromkeys(named):
            if (name,) != roles.id and not fold_kind(name):
                groupings.append(Grouping("entity", (name,)))
    if roles.time is None and not is_off(request.time):
        groupings.append(Grouping("order"))
    return groupings
