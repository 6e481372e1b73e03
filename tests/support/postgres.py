"""A real PostgreSQL on loopback.

with Postgres() as server:
    url = server.new_database()
    server.stop()                   # as in a crash
    server.start()                  # on the same port, with the same data

`python -m tests.support.postgres` installs it under .cache/ if the machine has none.
"""

import functools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.programs import eventually

_INSTALLED = Path(__file__).parents[2] / ".cache" / "postgresql"


@functools.cache
def programs():
    """The folder that holds initdb and postgres."""
    on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
    for initdb in [*_INSTALLED.glob("bin/initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb"), *on_path]:
        return initdb.parent
    if not shutil.which("micromamba"):
        raise RuntimeError("These tests need PostgreSQL: install it, or install micromamba and they will fetch it.")
    subprocess.run(["micromamba", "create", "-qy", "-p", _INSTALLED, "-c", "conda-forge", "postgresql"], check=True)
    return _INSTALLED / "bin"


class Postgres:
    password = "a-password-for-tests"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        (self.folder / "password").write_text(self.password)
        self._as_user = {"cwd": self.folder}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self._as_user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U ocrfleet -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs() / "initdb", *options.split()], check=True, stdout=subprocess.DEVNULL, **self._as_user
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([programs() / "postgres", *options.split()], stderr=log, **self._as_user)
        eventually(self._answers)

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def url(self, database="postgres", *, with_password=True):
        user = f"ocrfleet:{self.password}" if with_password else "ocrfleet"
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def new_database(self, **options):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name, **options)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True


if __name__ == "__main__":
    print(programs())
