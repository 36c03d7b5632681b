"""Settings that make every run of the suite the same."""

from hypothesis import HealthCheck, settings

from engines import engine  # noqa: F401 - here, each database starts once for all modules

settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")
