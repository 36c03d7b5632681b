"""Real SQL engines behind one interface. The servers are private, on loopback, and temporary."""

import datetime
import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import bregman

HOST = "127.0.0.1"
# Each engine, and the dialect to write for it.
EMBEDDED = [("sqlite", None), ("duckdb", None), ("sqlite", "sqlite"), ("duckdb", "duckdb")]
SERVERS = [("postgresql", "postgresql"), ("mysql", "mysql")]
ENGINES = [
    pytest.param(pair, id=f"{pair[0]}-{pair[1] or 'default'}", marks=marks)
    for pairs, marks in [(EMBEDDED, ()), (SERVERS, pytest.mark.process)]
    for pair in pairs
]


class Engine:
    def __init__(self, name, dialect, connection):
        self.name, self.dialect, self.connection = name, dialect, connection

    def score(self, model, X, *label, **options):
        """Each row's result, with NaN for NULL."""
        return self.run(bregman.to_sql(model, *label, dialect=self.dialect, **options), X)

    def run(self, expression, X):
        if isinstance(X, np.ndarray):
            X = pd.DataFrame(X).add_prefix("x")
        rows = X if isinstance(X, pa.Table) else pa.Table.from_pandas(X, preserve_index=False)
        self._store(rows.append_column("row_id", [np.arange(len(rows))]))
        return np.array(self.fetch(f"SELECT {expression} FROM t ORDER BY row_id"), float)[:, 0]

    def fetch(self, query):
        cursor = self.connection if self.name == "duckdb" else self.connection.cursor()
        cursor.execute(query)
        return cursor.fetchall()

    def _store(self, rows):
        if self.name == "duckdb":
            self.connection.register("t", rows)
            return
        mark = "`" if self.name == "mysql" else '"'
        names = [mark + name.replace(mark, 2 * mark) + mark for name in rows.column_names]
        columns = map("{} {}".format, names, map(self._type_of, rows.schema.types), strict=True)
        places = ", ".join(["?" if self.name == "sqlite" else "%s"] * len(names))
        cells = [list(map(self._adapted, column.to_pylist())) for column in rows.columns]
        cursor = self.connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS t")
        cursor.execute(f"CREATE TEMPORARY TABLE t ({', '.join(columns)})")
        cursor.executemany(f"INSERT INTO t VALUES ({places})", list(zip(*cells, strict=True)))

    def _type_of(self, kind):
        mysql = self.name == "mysql"
        if pa.types.is_timestamp(kind):
            return "DATETIME" if mysql else "TIMESTAMPTZ" if kind.tz else "TIMESTAMP"
        return {
            pa.bool_(): "BOOLEAN",
            pa.date32(): "DATE",
            pa.float32(): "FLOAT4",
            pa.float64(): "DOUBLE PRECISION",
            pa.int64(): "BIGINT",
            pa.null(): "DOUBLE PRECISION",
        }.get(kind, "TEXT")

    def _adapted(self, cell):
        return str(cell) if self.name == "sqlite" and isinstance(cell, datetime.date) else cell


@contextmanager
def connect(name):
    if name == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            yield connection
    elif name == "duckdb":
        with duckdb.connect(config={"threads": 1}) as connection:
            yield connection
    else:
        with tempfile.TemporaryDirectory() as folder:
            start = _postgresql if name == "postgresql" else _mariadb
            with start(Path(folder), _free_port(), secrets.token_hex()) as connection:
                yield connection


def _free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    return found or pytest.skip(f"{name} is not installed")


def _unprivileged(folder):
    """Neither server will run as root. Returns the arguments that start one as another user."""
    if os.name != "posix" or os.geteuid():
        return {"cwd": folder}
    for path in [folder, *folder.iterdir()]:
        shutil.chown(path, "nobody")
    return {"cwd": folder, "user": "nobody"}


@contextmanager
def _serving(command, options, open_connection, refusal):
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, stdout=log, stderr=log, **options) as server,
    ):
        try:
            with closing(_when_ready(server, log, open_connection, refusal)) as connection:
                yield connection
        finally:
            server.terminate()


def _when_ready(server, log, open_connection, refusal):
    for _ in range(1200):
        try:
            return open_connection()
        except refusal:
            if server.poll() is not None:
                break
            time.sleep(0.1)
    log.seek(0)
    raise RuntimeError(f"The server did not start:\n{log.read()}")


def _postgresql(folder, port, password):
    psycopg = pytest.importorskip("psycopg")
    initdb = Path(_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).resolve()
    (folder / "password").write_text(password)
    options = _unprivileged(folder)
    setup = "-D data -U tester -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
    subprocess.run([initdb, *setup.split()], check=True, capture_output=True, **options)
    settings = f"-D data -h {HOST} -p {port} -F -c unix_socket_directories= -c jit=off"
    login = {"host": HOST, "port": port, "user": "tester", "password": password}
    return _serving(
        [initdb.with_name("postgres"), *settings.split()],
        options,
        lambda: psycopg.connect(**login, dbname="postgres", autocommit=True),
        psycopg.OperationalError,
    )


def _mariadb(folder, port, password):
    pymysql = pytest.importorskip("pymysql")
    server, install = _program("mariadbd", "/usr/sbin"), _program("mariadb-install-db")
    (folder / "init.sql").write_text(
        "CREATE DATABASE scores CHARACTER SET utf8mb4;\n"
        f"GRANT ALL ON scores.* TO tester@'{HOST}' IDENTIFIED BY '{password}';\n"
    )
    options = _unprivileged(folder)
    common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
    subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True, **options)
    settings = [f"--bind-address={HOST}", f"--port={port}", "--skip-name-resolve"]
    files = [f"--socket={folder}/socket", f"--init-file={folder}/init.sql"]
    login = {"host": HOST, "port": port, "user": "tester", "password": password}
    return _serving(
        [server, *common, *settings, *files],
        options,
        lambda: pymysql.connect(**login, database="scores", autocommit=True),
        pymysql.OperationalError,
    )


@pytest.fixture(scope="session", params=ENGINES)
def engine(request):
    name, dialect = request.param
    with connect(name) as connection:
        yield Engine(name, dialect, connection)
