"""`offby metrics`."""

from offby.cli import options
from offby.cli.printing import emit, show_document


def metrics(format: options.Format = "table") -> None:
    """List the metrics: formula, unit, direction and what each rewards."""
    from offby.render import data
    from offby.scoring import listing

    if format == "json":
        emit(data.to_json(listing.to_dict()))
    else:
        show_document(listing.document(), format)
