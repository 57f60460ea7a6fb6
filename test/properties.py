"""What the property tests share. They are seeded, so a failure comes again."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],
    )


def between(low, high):
    return st.floats(low, high, allow_subnormal=False)


def decades(low, high):
    """From 10**low to 10**high, with each order of magnitude as likely."""
    return between(low, high).map(lambda exponent: 10**exponent)


seeds = st.integers(0, 2**31 - 1)
angles = between(-np.pi, np.pi)


def assert_symmetric_and_positive(covariance):
    """Of one matrix or a stack, judged as correlations so that small variances count as much."""
    variances = np.diagonal(covariance, axis1=-2, axis2=-1)
    assert (np.isfinite(variances) & (variances > 0)).all()
    correlation = covariance / np.sqrt(variances[..., None] * variances[..., None, :])
    np.testing.assert_allclose(correlation, np.swapaxes(correlation, -1, -2), rtol=0, atol=1e-8)
    assert np.linalg.eigvalsh(correlation).min() > 0
