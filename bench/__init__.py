"""Benchmarks and experiments. They need the `test` extra, and use whichever peers are installed.

python -m bench                         every feature beside its peers
python -m bench.scaling                 what ten times the size costs
python -m bench.experiments.links       ways of learning a link, by held-out quality
python -m bench.experiments.transfer    a learned loss on another task
python -m bench.experiments.selection   subsets under each loss, against the lasso
"""

import os

# BLAS reads these once, as NumPy loads. A forced core type would deny peers their best kernels.
for _name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_name, None)
for _name in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR"):
    os.environ[f"{_name}_NUM_THREADS"] = "1"
os.environ["POLARS_MAX_THREADS"] = "1"
