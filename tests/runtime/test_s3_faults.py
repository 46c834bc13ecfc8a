"""Passing S3 errors are retried, and lasting ones fail at once with their cause."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime import readers, storage
from newsprism.runtime.storage import s3_client
from tests.runtime.fault_proxy import fault_proxy
from tests.servers import free_port

OPERATIONS = [
    storage.stat,
    storage.list_objects,
    storage.read_bytes,
    storage.delete,
    lambda url: storage.write_bytes(url, b"data"),
]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(s3_client, "PAUSES", (0,) * len(s3_client.PAUSES))


@pytest.fixture(scope="module")
def proxy_server(minio):
    with fault_proxy(int(minio.meta.endpoint_url.rpartition(":")[2])) as server:
        yield server


@pytest.fixture
def proxy(proxy_server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy_server.server_port}")
    proxy_server.faults.clear()
    proxy_server.requests.clear()
    proxy_server.headers.clear()
    return proxy_server


@pytest.mark.parametrize("fault", ["busy", "drop", "lose_answer"])
def test_every_operation_outlasts_a_passing_fault(bucket, proxy, fault):
    proxy.faults.update({method: [fault] * 2 for method in ("PUT", "HEAD", "GET", "POST")})
    storage.write_bytes(f"{bucket}/a", b"data")
    (obj,) = storage.list_objects(bucket)
    assert storage.stat(obj.url) == obj
    proxy.faults["GET"] = [fault, "cut"]
    assert storage.read_bytes(obj.url) == b"data"
    storage.delete([obj.url])
    assert storage.list_objects(bucket) == []
    assert not any(proxy.faults.values())


def test_a_stream_resumes_where_its_connection_dropped(bucket, proxy):
    data = os.urandom(3 << 20)
    storage.write_bytes(f"{bucket}/blob", data)
    proxy.faults["GET"] = ["cut", "busy", "cut", "drop", "cut"]
    with storage.open_object(storage.stat(f"{bucket}/blob")) as stream:
        assert stream.read() == data
    assert not proxy.faults["GET"]


def test_a_stream_does_not_resume_in_a_newer_version(bucket, proxy):
    storage.write_bytes(f"{bucket}/blob", os.urandom(2 << 20))
    proxy.faults["GET"] = ["cut"]
    with storage.open_object(storage.stat(f"{bucket}/blob")) as stream:
        stream.read(10)
        storage.write_bytes(f"{bucket}/blob", os.urandom(2 << 20))
        with pytest.raises(storage.ObjectChanged):
            stream.read()


def test_a_retried_exclusive_write_tells_its_own_object_from_a_rivals(bucket, proxy):
    proxy.faults["PUT"] = ["lose_answer"]
    storage.write_bytes(f"{bucket}/lock", b"same", if_absent=True)
    assert proxy.requests.count("PUT") == 2
    proxy.faults["PUT"] = ["lose_answer"]
    with pytest.raises(storage.AlreadyExists):
        storage.write_bytes(f"{bucket}/lock", b"same", if_absent=True)


def test_retries_end(bucket, proxy):
    proxy.faults["GET"] = ["busy"] * 100
    with pytest.raises(storage.StorageError, match="SlowDown"):
        storage.list_objects(bucket)
    assert len(proxy.requests) == len(s3_client.PAUSES) + 1


def test_a_full_store_is_named_at_once(bucket, proxy):
    proxy.faults["PUT"] = ["full"]
    with pytest.raises(storage.StorageError, match="store is full"):
        storage.write_bytes(f"{bucket}/a", b"data")
    assert proxy.requests == ["PUT"]


@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_wrong_credentials_fail_without_a_retry(bucket, proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, "mistyped-value")
    for operation in OPERATIONS:
        proxy.requests.clear()
        with pytest.raises(storage.AccessError, match="credentials are wrong"):
            operation(f"{bucket}/news")
        assert len(proxy.requests) == len(set(proxy.requests))


@pytest.fixture
def no_keys(minio, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")


@pytest.mark.parametrize("operation", OPERATIONS)
def test_missing_credentials_are_named(bucket, no_keys, operation):
    with pytest.raises(storage.AccessError, match="no AWS credentials"):
        operation(f"{bucket}/news")


def test_a_public_bucket_is_read_without_credentials(bucket, minio, no_keys):
    name = bucket.removeprefix("s3://")
    minio.put_object(Bucket=name, Key="a.jsonl", Body=b'{"body": "Open to all."}')
    rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    rule["Resource"] = [f"arn:aws:s3:::{name}", f"arn:aws:s3:::{name}/*"]
    policy = {"Version": "2012-10-17", "Statement": [rule]}
    minio.put_bucket_policy(Bucket=name, Policy=json.dumps(policy))
    assert [item.article.body for item in readers.read_inputs(bucket)] == ["Open to all."]


def test_a_busy_credential_service_is_retried_and_is_no_usage_error(proxy, no_keys, monkeypatch):
    monkeypatch.setattr("botocore.utils.ContainerMetadataFetcher.SLEEP_TIME", 0)
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.environ["AWS_ENDPOINT_URL"])
    proxy.faults["GET"] = ["busy"] * 100
    with pytest.raises(storage.StorageError, match="credential service") as caught:
        storage.list_objects("s3://news")
    assert not isinstance(caught.value, UsageError)
    assert len(proxy.requests) > len(s3_client.PAUSES)


def test_a_store_that_knows_only_md5_checksums_works(bucket, proxy):
    storage.write_bytes(f"{bucket}/a", b"data")
    assert storage.read_bytes(f"{bucket}/a") == b"data"
    assert "content-md5" in proxy.headers and not [h for h in proxy.headers if "checksum" in h]
    proxy.faults["POST"] = ["wants_md5"]
    storage.delete(f"{bucket}/a")
    assert storage.list_objects(bucket) == []


def test_a_store_that_ignores_if_none_match_is_refused(bucket, proxy):
    storage.require_conditional_writes(f"{bucket}/out")
    proxy.faults["PUT"] = [None, "accept"]
    with pytest.raises(storage.AccessError, match="ignores If-None-Match"):
        storage.require_conditional_writes(f"{bucket}/out")
    assert storage.list_objects(bucket) == []


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_missing_bucket_is_named(minio, operation):
    with pytest.raises(storage.AccessError, match="NoSuchBucket"):
        operation("s3://no-such-bucket/news")


def test_an_endpoint_that_never_answered_is_given_up_early(monkeypatch):
    endpoint = f"http://127.0.0.1:{free_port()}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    with pytest.raises(storage.StorageError, match=f"no answer from {endpoint} in 3 tries"):
        storage.list_objects("s3://news")


def test_over_a_thousand_objects_are_listed_and_deleted(bucket, minio, request):
    name, keys = bucket.removeprefix("s3://"), [f"news/{n:04}.txt" for n in range(1050)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: minio.put_object(Bucket=name, Key=key), [*keys, "news/sub/"]))
    request.getfixturevalue("proxy").faults["GET"] = [None, None, "busy", "cut"]
    urls = [obj.url for obj in storage.list_objects(f"{bucket}/news")]
    assert urls == [f"{bucket}/{key}" for key in keys]
    storage.delete(urls)
    assert storage.list_objects(bucket) == []


@pytest.mark.parametrize("name", ["news.jsonl", "news.parquet"])
def test_an_outage_is_never_mistaken_for_a_damaged_file(bucket, proxy, tmp_path, name):
    bodies = [os.urandom(1000).hex() for _ in range(400)]
    if name.endswith("parquet"):
        pq.write_table(pa.table({"body": bodies}), tmp_path / name)
    else:
        (tmp_path / name).write_text("".join(f'{{"body": "{body}"}}\n' for body in bodies))
    storage.upload_folder(tmp_path, bucket)
    (obj,) = storage.list_objects(bucket)
    proxy.faults["GET"] = ["cut", "busy", "cut", None] * 8
    items = list(readers.read(obj))
    assert [item.article.body for item in items] == bodies
    proxy.faults["GET"] = [None] + ["busy"] * 100
    with pytest.raises(storage.StorageError, match="SlowDown"):
        list(readers.read(obj))
