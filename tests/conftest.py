"""Servers that the tests share: one Ray and one MinIO, both on loopback."""

import os
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from newsprism.runtime.cluster import connect
from tests import servers

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Set before Ray starts, so that its workers inherit them and no client asks for real credentials.
for name in [name for name in os.environ if name.startswith(("AWS_", "NEWSPRISM_"))]:
    del os.environ[name]
os.environ.pop("RAY_ADDRESS", None)
os.environ.update(
    servers.s3_environment(servers.free_port()),
    NEWSPRISM_HOME=tempfile.mkdtemp(prefix="newsprism-tests-"),
    HF_HUB_OFFLINE="1",
    OMP_NUM_THREADS="1",
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",  # Ray reads it on import, which a test module may do
)


@pytest.fixture(scope="session")
def ray_address():
    """A Ray that this process is connected to, and that commands can join with --address."""
    with connect(workers=6):
        import ray

        yield ray.get_runtime_context().gcs_address


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """A boto3 client for a real MinIO at AWS_ENDPOINT_URL."""
    servers.require("minio")
    with servers.minio(tmp_path_factory.mktemp("minio")) as client:
        yield client


@pytest.fixture
def bucket(minio):
    """The s3:// URL of a new, empty bucket."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    minio.create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def shared():
    """The corpora beside the checkout, which are not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the corpora in ../shared")
    return folder
