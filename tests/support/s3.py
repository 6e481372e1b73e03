"""A real S3 server on loopback: SeaweedFS, with its telemetry off.

    with S3() as server:
        folder = server.folder_in_bucket("in")        # an obstore store
        Gateway(env=server.environment)

`python -m tests.support.s3` installs it under .cache/ if the machine has none.
"""

import contextlib
import functools
import json
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from obstore import exceptions, store

from tests.support.programs import eventually

_INSTALLED = Path(__file__).parents[2] / ".cache" / "seaweedfs"
_BUCKET = "tests"
_KEY, _SECRET = "a-key-for-tests", "a-secret-for-tests"
_READ_ONLY_KEY = "a-read-only-key-for-tests"


@functools.cache
def program():
    if found := shutil.which("weed", path=_INSTALLED / "bin") or shutil.which("weed"):
        return found
    if not shutil.which("micromamba"):
        raise RuntimeError("These tests need SeaweedFS: install it, or install micromamba and they will fetch it.")
    subprocess.run(["micromamba", "create", "-qy", "-p", _INSTALLED, "-c", "conda-forge", "seaweedfs"], check=True)
    return _INSTALLED / "bin" / "weed"


class S3:
    bucket_url = f"s3://{_BUCKET}"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="s3-", dir="/tmp"))
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": _SECRET}], "actions": actions}
            for key, actions in ((_KEY, ["Admin", "Read", "Write", "List"]), (_READ_ONLY_KEY, ["Read", "List"]))
        ]
        (self.folder / "identities.json").write_text(json.dumps({"identities": identities}))
        names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
        with contextlib.ExitStack() as probes:
            self._ports = {
                name: probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for name in names
            }
        self.url = f"http://127.0.0.1:{self._ports['s3.port']}"
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = (
            "server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=127.0.0.1 -s3.config=identities.json "
            "-s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock -master.telemetry=false "
            "-master.volumeSizeLimitMB=256 -volume.max=200 -volume.minFreeSpace=0 -master.electionTimeout=1s"
        )
        ports = [f"-{name}={port}" for name, port in self._ports.items()]
        with (self.folder / "log").open("ab") as log:
            command = [program(), *options.split(), *ports]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, env={"HOME": self.folder})
        try:
            eventually(self._answers, 120)
        except BaseException:
            self.stop()
            raise

    def stop(self):
        self.process.kill()
        self.process.wait()
        for name, port in self._ports.items():
            Path(f"/tmp/seaweedfs-{name.partition('.')[0]}-grpc-{port}.sock").unlink(missing_ok=True)

    @property
    def environment(self):
        """With keys given, no client goes looking for credentials elsewhere."""
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": _KEY,
            "AWS_SECRET_ACCESS_KEY": _SECRET,
        }

    @property
    def read_only_environment(self):
        return self.environment | {"AWS_ACCESS_KEY_ID": _READ_ONLY_KEY}

    def folder_in_bucket(self, name):
        """SeaweedFS makes the bucket when an administrator first writes to it, which `start` does."""
        return store.S3Store(
            _BUCKET,
            prefix=name,
            endpoint=self.url,
            region="us-east-1",
            access_key_id=_KEY,
            secret_access_key=_SECRET,
            client_options={"allow_http": True},
            retry_config={"max_retries": 0},
        )

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            self.folder_in_bucket("probe").put("probe", b"probe")
        except (exceptions.BaseError, OSError):
            return False
        return True


if __name__ == "__main__":
    print(program())
