"""A Ray cluster of separate nodes on one machine, with MinIO and Valkey, for the cluster drill.

Each node has its own network, process and mount namespaces. All of them have their home, working
and temporary folders at the same paths, as containers do, and none sees another's files there.
"""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from tests import servers

HEAD, WORKERS = "head", ("worker-1", "worker-2")
WORKER_CPUS = 3
BUCKET = "s3://news"
_SERVERS = "10.77.0.1"
ADDRESSES = {HEAD: "10.77.0.10", WORKERS[0]: "10.77.0.11", WORKERS[1]: "10.77.0.12"}
DASHBOARD = f"http://{ADDRESSES[HEAD]}:8265"
_BOOT = """
set -e
name=$1 address=$2 root=$3; shift 3
read -r  # the cable is plugged in
hostname "$name"
ip link set lo up; ip address add "$address/24" dev eth0; ip link set eth0 up
mount --bind "$root/hosts" /etc/hosts
mount --bind "$root/$name" "$root"
cd "$root/work"
"$@"
"""


class Failed(SystemExit):
    """Ends the drill with its message, unless a later stage can still run."""


def check(holds: object, failure: str) -> None:
    if not holds:
        raise Failed(f"FAILED: {failure}")


def wait_for(condition: Callable[[], Any], what: str, seconds: float = 300) -> Any:
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        check(time.monotonic() < deadline, f"waited {seconds:g} s for {what}")
        time.sleep(0.25)
    return outcome


class Job:
    """`newsprism ARGUMENTS`, through `ray job submit`."""

    def __init__(self, log: Path, arguments: str) -> None:
        self._log, self._name = log, log.stem
        command = ["ray", "job", "submit", "--address", DASHBOARD, "--submission-id", self._name]
        with log.open("w") as file:
            self._client = subprocess.Popen(
                [*command, "--", "newsprism", *arguments.split()], stdout=file, stderr=file
            )

    @property
    def output(self) -> str:
        # After a failure, Ray's client prints the output a second time.
        return self._log.read_text().partition("Status message:")[0]

    @property
    def running(self) -> bool:
        return self._client.poll() is None

    def finish(self, code: int = 0) -> str:
        """What the command printed, once it has exited with this code."""
        wait_for(lambda: not self.running, f"{self._name} to end; see {self._log}", 600)
        found = ask_ray(f"/api/jobs/{self._name}").get("driver_exit_code")
        check(found == code, f"{self._name} exited with {found}, not {code}:\n{self.output}")
        return self.output


def ask_ray(path: str) -> dict[str, Any]:
    """An answer from Ray's dashboard, or {} while there is none."""
    token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    with suppress(httpx.HTTPError):
        return httpx.get(DASHBOARD + path, headers=token, timeout=30).raise_for_status().json()
    return {}


class Nodes:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, *names: str) -> None:
        """Boot those of these nodes that are down, each on an empty disk, and wait for them."""
        for name in names:
            if name not in self._running:
                self._boot(name)
        wait_for(lambda: self._joined() == sorted(self._running), f"{', '.join(names)} to join")

    def kill(self, name: str) -> None:
        """Every process of the node ends at once, and its address stops answering."""
        subprocess.run(["ip", "link", "delete", name], check=False)
        node = self._running.pop(name)
        node.kill()
        node.wait()

    def close(self) -> None:
        for name in list(self._running):
            self.kill(name)

    def runs(self, name: str, title: str) -> list[psutil.Process]:
        """The processes on this node that have this in their title."""
        found = []
        for process in psutil.Process(self._running[name].pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * (title in " ".join(process.cmdline()))
        return found

    def submit(self, arguments: str) -> Job:
        return Job(self.root / f"{arguments.split()[0]}-{secrets.token_hex(3)}.log", arguments)

    def _joined(self) -> list[str]:
        for name, node in self._running.items():
            check(node.poll() is None, f"{name} stopped; see {self.root / name}.log")
        found = ask_ray("/api/v0/nodes").get("data", {}).get("result", {}).get("result", [])
        return sorted(node["node_name"] for node in found if node["state"] == "ALIVE")

    def _boot(self, name: str) -> None:
        root, address = self.root, ADDRESSES[name]
        if (root / name).exists():
            (root / name).rename(root / f"{name}-lost-{secrets.token_hex(3)}")
        own = {"HOME": "home", "TMPDIR": "tmp", "RAY_TMPDIR": "tmp", "NEWSPRISM_HOME": "state"}
        for folder in {"work", *own.values()}:
            (root / name / folder).mkdir(parents=True)
        _keep_ray_local(root / name / "home")
        ray = ["ray", "start", "--block", f"--node-ip-address={address}", f"--node-name={name}"]
        ray += ["--object-store-memory=300000000", "--disable-usage-stats", "--num-gpus=0"]
        if name == HEAD:
            ray += ["--head", "--num-cpus=0", "--dashboard-host=0.0.0.0"]
        else:
            ray += [f"--address={ADDRESSES[HEAD]}:6379", f"--num-cpus={WORKER_CPUS}"]
        apart = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with (root / f"{name}.log").open("a") as log:
            node = self._running[name] = subprocess.Popen(
                [*apart, "bash", "-c", _BOOT, "boot", name, address, root, *ray],
                env=os.environ | {key: str(root / folder) for key, folder in own.items()},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
        ours = Path("/proc/self/ns/net").readlink()
        wait_for(lambda: Path(f"/proc/{node.pid}/ns/net").readlink() != ours, "a namespace")
        _ip(f"link add name {name} type veth peer name eth0 netns {node.pid}")
        _ip(f"link set {name} master drill up")
        assert node.stdin
        with node.stdin:
            node.stdin.write(b"\n")


@contextmanager
def cluster(root: Path) -> Iterator[Nodes]:
    """The servers and the head. This process gets the environment of a client of theirs."""
    links = {name for name, link in psutil.net_if_stats().items() if link.isup}
    check(
        links == {"lo"} and os.geteuid() == 0,
        "the drill makes a network of its own: run it through tests/offline.sh, as root on Linux.",
    )
    check(servers.find("minio") and servers.find("valkey-server"), "run `make servers` first.")
    _ip("link add name drill type bridge")
    _ip(f"address add {_SERVERS}/24 dev drill")
    # A bridge otherwise takes the lowest address of its ports, which changes when a node goes.
    _ip("link set drill address 02:00:00:00:00:01 up")
    hosts = {"localhost": "127.0.0.1", **ADDRESSES}
    (root / "hosts").write_text("".join(f"{ip} {name}\n" for name, ip in hosts.items()))
    _keep_ray_local(root)
    password = secrets.token_hex(16)
    _become_client(root, password)
    valkey = [servers.find("valkey-server"), "--bind", _SERVERS, "127.0.0.1", "--dir", str(root)]
    with ExitStack() as stack:
        stack.enter_context(servers.listening([*valkey, "--requirepass", password], 6379))
        # MinIO takes every address of this namespace, which has only loopback and the bridge.
        os.environ["AWS_ENDPOINT_URL"] = "http://0.0.0.0:9000"
        stack.enter_context(servers.minio(root / "minio")).create_bucket(Bucket="news")
        os.environ["AWS_ENDPOINT_URL"] = f"http://{_SERVERS}:9000"
        nodes = Nodes(root)
        stack.callback(nodes.close)
        nodes.start(HEAD)
        yield nodes


def _become_client(root: Path, password: str) -> None:
    kept = {name: os.environ[name] for name in ("LANG", "PYTHONPATH") if name in os.environ}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.clear()
    os.environ.update(
        kept | servers.s3_environment(9000),
        PATH=path,
        HOME=str(root),
        NEWSPRISM_REDIS_URL=f"redis://:{password}@{_SERVERS}:6379/0",
        RAY_AUTH_MODE="token",
        RAY_AUTH_TOKEN=secrets.token_hex(32),
        RAY_USAGE_STATS_ENABLED="0",
        RAY_USAGE_STATS_REPORT_URL="disabled",
        RAY_worker_niceness="0",
        HF_HUB_OFFLINE="1",
        OMP_WAIT_POLICY="passive",  # the nodes declare more CPUs than the machine may have
        PYTHONUNBUFFERED="1",
    )


def _keep_ray_local(home: Path) -> None:
    """Without this file, Ray probes cloud metadata addresses."""
    (home / "ray_bootstrap_config.yaml").write_text("{}")


def _ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)
