"""Starts real servers on loopback, for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import boto3
import pytest


def find(name):
    """A program from `make servers`, or else from PATH."""
    return shutil.which(name, path=Path(sys.prefix, "servers", "bin")) or shutil.which(name)


def require(name):
    """A program's path. Without it a test skips, or in CI fails."""
    if path := find(name):
        return path
    reason = f"{name} is not installed (MinIO and Valkey: `make servers`, with micromamba or conda)"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def s3_environment(port):
    """Variables that send every AWS client to a MinIO on this port, and nowhere else."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "newsprism-test",
        "AWS_SECRET_ACCESS_KEY": "newsprism-test-secret",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@contextmanager
def listening(command, port, env=None):
    """Run a server for the length of the block, which starts once the port answers."""
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start on port {port}")
            time.sleep(0.1)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def minio(folder):
    """MinIO at the address and with the keys that `s3_environment` put in the environment."""
    address = os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    env = {
        **os.environ,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
    }
    command = [find("minio"), "server", "--quiet", "--address", address, str(folder)]
    with listening(command, int(address.rpartition(":")[2]), env):
        client = boto3.client("s3")
        client.list_buckets()  # retries until MinIO has formatted its folder
        yield client
