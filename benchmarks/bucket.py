"""A private MinIO, for the scoring benchmarks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tests import servers


@contextmanager
def bucket() -> Iterator[str]:
    """An empty bucket on a MinIO on loopback, which this process and its children then use."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(servers.s3_environment(servers.free_port()))
    with tempfile.TemporaryDirectory() as folder, servers.minio(folder) as client:
        client.create_bucket(Bucket="news")
        yield "s3://news"
