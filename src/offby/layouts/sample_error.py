"""The error for predictive samples. The path for arrays imports it, so it avoids Polars."""

from offby.errors import InputError


def create_samples_error(table_name: str, evidence: str, alternative: str = "") -> InputError:
    """Return the error for a table of samples. `evidence` says how they were recognised."""
    return InputError(
        f"The predictions in {table_name} are samples from a predictive distribution: {evidence}. "
        "Samples are not supported: scored as points, they would favour the model with the least "
        f"spread. Reduce each forecast's samples to quantiles or to their median.{alternative}"
    )
