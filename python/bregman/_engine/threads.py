"""How many threads a call may start in this process."""

from typing import Any

from joblib import cpu_count
from joblib.parallel import get_active_backend

from .checks import check_jobs


def local_threads(n_jobs: Any) -> int:
    """`n_jobs`, or else that of ``joblib.parallel_config``, counted against this machine's cores.

    ``joblib.effective_n_jobs`` would count the workers of a whole cluster.
    """
    backend, configured = get_active_backend()
    asked = check_jobs(n_jobs)
    wanted = int(asked or configured or 1)
    if getattr(backend, "supports_sharedmem", False):
        return int(backend.effective_n_jobs(wanted))
    if wanted < 0:
        return max(int(cpu_count()) + 1 + wanted, 1)
    # The configured number may be meant for a cluster.
    return wanted if asked or wanted == 1 else min(wanted, int(cpu_count()))


def uses_other_processes() -> bool:
    """Whether ``joblib.parallel_config`` has chosen a backend of processes, or a cluster."""
    return not getattr(get_active_backend(prefer="threads")[0], "supports_sharedmem", False)
