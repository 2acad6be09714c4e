"""Real PostgreSQL, SeaweedFS and Ray, each on loopback and in a scratch folder."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

# With characters that a URL must escape.
PASSWORD = "p@ss/w0rd-zyxq"
S3_KEY, S3_SECRET = "cmdr-tests", "s3-secret-zyxq"


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return require(shutil.which(name, path=path), name)


def free_ports(count):
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextmanager
def _running(command, folder, ready, stop, **how):
    """Begins once `ready` says so. The suite's timeout ends a wait in vain."""
    log = Path(folder, "log")
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, **how) as process,
    ):
        try:
            while not ready():
                assert process.poll() is None, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.send_signal(stop)


@contextmanager
def postgres():
    """Gives the port. The user is cmdr."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    tools = Path(program("initdb", *installed)).resolve().parent
    # It refuses to run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    (port,) = free_ports(1)
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        creating = "-D data -U cmdr -A scram-sha-256 --pwfile password -E UTF8 --no-locale -N"
        subprocess.run(
            [tools / "initdb", *creating.split()],
            cwd=folder,
            user=user,
            check=True,
            capture_output=True,
        )
        serving = [tools / "postgres", "-D", "data", "-h", "127.0.0.1", f"-p{port}", "-k", "", "-F"]
        asking = [tools / "pg_isready", "-q", "-h", "127.0.0.1", f"-p{port}"]
        with _running(
            serving, folder, lambda: not subprocess.call(asking), signal.SIGQUIT, user=user
        ):
            yield port


@contextmanager
def seaweed(bucket):
    """Gives a client. Meanwhile the environment leads any other to it, and to nothing else."""
    import s3fs

    weed = program("weed")
    names = [f"{part}.port{kind}" for part in _WEED_PARTS for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }

    def ready():
        with socket.socket() as knock:
            return knock.connect_ex(("127.0.0.1", ports["s3.port"])) == 0

    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        keys = [{"accessKey": S3_KEY, "secretKey": S3_SECRET}]
        identity = {"name": "cmdr", "credentials": keys, "actions": ["Admin"]}
        Path(folder, "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", *_WEED_OPTIONS.split(), *(f"-{n}={p}" for n, p in ports.items())]
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        # Asked to stop, it waits ten seconds for clients.
        with _running(command, folder, ready, signal.SIGKILL):
            for name, value in variables.items():
                patch.setenv(name, value)
            system = s3fs.S3FileSystem(use_listings_cache=False)
            system.mkdir(bucket)
            yield system


_WEED_PARTS = ("master", "volume", "filer", "s3")
_WEED_OPTIONS = """
    -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
    -master.volumeSizeLimitMB=256 -volume.max=32 -volume.minFreeSpace=0
    -s3 -s3.config=s3.json -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock
"""


@contextmanager
def ray_cluster():
    """Two nodes of one CPU each."""
    with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: loopback only.
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        # Even with the dashboard and the statistics off, that process asks cloud metadata
        # addresses where it is running, and reports that the statistics are off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        cluster = Cluster(enable_token_auth=False)
        node = {"node_ip_address": "127.0.0.1", "include_log_monitor": False}
        try:
            cluster.add_node(include_dashboard=False, no_monitor=True, **node)
            cluster.add_node(**node)
            yield cluster
        finally:
            cluster.shutdown()
