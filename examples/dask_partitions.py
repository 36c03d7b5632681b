"""One model for each store, from partitioned data that never sit in one process.

It needs the extra: pip install "bregman[dask]". On a real cluster, give Client its address and
read the table with dask.dataframe.read_parquet.
"""

import logging

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

import bregman

STORES = 400


def read_day(day: int, rows: int = 20_000) -> pd.DataFrame:
    """Stands for one file of a large table. Every day has visits to every store."""
    rng = np.random.default_rng(day)
    visits = pd.DataFrame(
        {
            "store": rng.integers(STORES, size=rows),
            "discount": rng.uniform(0, 0.5, rows),
            "channel": rng.choice(["app", "web", "shop"], rows),
        }
    )
    response = 8 * visits["store"] / STORES
    log_odds = response * visits["discount"] + (visits["channel"] == "shop") - 1
    return visits.assign(bought=rng.logistic(size=rows) < log_odds)


def fit_partition(visits: pd.DataFrame) -> bregman.Batch | None:
    """Runs on a worker. Only the fitted models travel back."""
    if visits.empty:
        return None
    X, y = visits.drop(columns="bought"), visits["bought"]
    return bregman.fit_batch(bregman.LinearClassifier(), X, y, by="store")


def main() -> None:
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    with cluster, Client(cluster):
        # The shuffle brings all the rows of a store into one partition.
        visits = dd.from_map(read_day, range(8)).shuffle("store", npartitions=4)
        batches = dask.compute(*map(dask.delayed(fit_partition), visits.to_delayed()))
    batch = bregman.join_batches(part for part in batches if part is not None)

    print(batch)
    offers = pd.DataFrame({"store": [0, 200, 399], "discount": 0.4, "channel": "app"})
    print(offers.assign(chance=batch.predict_proba(offers, by="store")[:, 1].round(2)))


if __name__ == "__main__":
    main()
