"""What holds alike for a folder and for S3, and what only a folder can do wrong."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from newsprism.models.errors import UsageError
from newsprism.runtime import storage


@pytest.fixture(params=["folder", "s3"])
def root(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("bucket")
    return storage.normalize(tmp_path / "store")


def fill(root, *names):
    for name in names:
        storage.write_bytes(storage.join(root, name), name.encode())


def listed(root, pattern):
    found = storage.list_objects(storage.join(root, pattern))
    return [obj.url.removeprefix(f"{root}/") for obj in found]


def test_files_folders_and_globs_are_listed_in_order(root):
    fill(root, "news/b.csv", "news/a.jsonl", "news/2026/c.jsonl", "news-old/d.jsonl")
    everything = ["news/2026/c.jsonl", "news/a.jsonl", "news/b.csv"]
    assert listed(root, "news") == listed(root, "news/") == everything
    assert listed(root, "news/a.jsonl") == listed(root, "news/*.jsonl") == ["news/a.jsonl"]
    assert listed(root, "news/**/*.jsonl") == everything[:2]
    assert listed(root, "news/20??") == everything[:1]
    assert listed(root, "news*/[ad].jsonl") == ["news-old/d.jsonl", "news/a.jsonl"]
    assert listed(root, "new") == listed(root, "news/*.txt") == []


@pytest.mark.parametrize("name", ["a[1].csv", "a b+c%20#?.csv", "新闻/湖城.csv"])
def test_an_odd_name_is_taken_as_it_is(root, name):
    fill(root, name, "a1.csv")
    (obj,) = storage.list_objects(storage.join(root, name))
    assert obj in storage.list_objects(root)
    with storage.open_object(obj) as stream:
        assert stream.read() == name.encode()


def test_a_missing_object_is_none_or_not_found_and_deleting_it_is_fine(root):
    fill(root, "folder/a", "folder/b")
    gone = storage.join(root, "folder", "a")
    storage.delete([gone, storage.join(root, "never")])
    assert storage.stat(gone) is None
    assert storage.stat(storage.join(root, "folder")) is None
    assert listed(root, "") == ["folder/b"]
    with pytest.raises(storage.NotFound):
        storage.read_bytes(gone)


def test_a_stream_seeks(root):
    data, url = os.urandom(700_000), storage.join(root, "blob")
    storage.write_bytes(url, data)
    with storage.open_object(storage.stat(url)) as stream:
        stream.seek(-8, os.SEEK_END)
        assert stream.read() == data[-8:]
        stream.seek(300_000)
        assert (stream.read(5), stream.tell()) == (data[300_000:300_005], 300_005)


@pytest.mark.parametrize("change", [lambda url: storage.write_bytes(url, b"new"), storage.delete])
def test_a_stream_refuses_another_version(root, change):
    fill(root, "first")
    (obj,) = storage.list_objects(root)
    change(obj.url)
    with pytest.raises(storage.ObjectChanged), storage.open_object(obj) as stream:
        stream.read()


def test_one_of_many_exclusive_writers_wins(root):
    url = storage.join(root, "manifests", "1.json")

    def attempt(writer):
        try:
            storage.write_bytes(url, b"%d" % writer, if_absent=True)
        except storage.AlreadyExists:
            return None
        return b"%d" % writer

    with ThreadPoolExecutor(8) as pool:
        winners = list(filter(None, pool.map(attempt, range(8))))
    assert winners == [storage.read_bytes(url)]


def test_a_folder_survives_upload_and_download(root, tmp_path):
    fill(tmp_path / "in", "config.json", "en/weights")
    storage.upload_folder(tmp_path / "in", storage.join(root, "model"))
    storage.download_folder(storage.join(root, "model"), tmp_path / "out")
    assert listed(storage.normalize(tmp_path / "out"), "") == ["config.json", "en/weights"]
    assert (tmp_path / "out/en/weights").read_text() == "en/weights"


def test_spellings_of_one_place_are_one_url(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my news").mkdir()
    (tmp_path / "latest").symlink_to("my news")
    spellings = ["my news/", "./my news/../my news", "latest", (tmp_path / "my news").as_uri()]
    assert {storage.normalize(url) for url in spellings} == {str(tmp_path.resolve() / "my news")}
    assert storage.normalize("S3A://bucket/News/") == "s3://bucket/News"


@pytest.mark.parametrize("url", ["gs://bucket/news", "s3://", ""])
def test_an_unusable_url_is_bad_usage(url):
    with pytest.raises(UsageError):
        storage.list_objects(url)


def test_a_circle_of_links_is_listed_once(tmp_path):
    fill(tmp_path, "a/file")
    (tmp_path / "a/again").symlink_to(tmp_path)
    assert len(storage.list_objects(tmp_path)) == 1


def test_a_file_that_grows_while_it_is_read_is_noticed(tmp_path):
    (tmp_path / "log").write_bytes(bytes(1 << 20))
    with storage.open_object(storage.stat(tmp_path / "log")) as stream:
        stream.read(1)
        with (tmp_path / "log").open("ab") as file:
            file.write(b"more")
        with pytest.raises(storage.ObjectChanged):
            stream.read()


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


def test_a_full_disk_is_named_and_keeps_the_old_content(tmp_path, monkeypatch):
    fill(tmp_path, "old")
    monkeypatch.setattr(os, "fsync", failing(errno.ENOSPC))
    with pytest.raises(storage.StorageError, match="disk is full"):
        storage.write_bytes(tmp_path / "old", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_writes_are_exclusive_on_a_mount_without_links(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", failing(errno.ENOTSUP))
    storage.write_bytes(tmp_path / "lock", b"first", if_absent=True)
    with pytest.raises(storage.AlreadyExists):
        storage.write_bytes(tmp_path / "lock", b"second", if_absent=True)
    assert (tmp_path / "lock").read_bytes() == b"first"


def test_a_writer_that_dies_leaves_nothing_to_list(tmp_path):
    script = (
        "import os, sys; from newsprism.runtime import storage;"
        "os.fsync = lambda _: os._exit(9); storage.write_bytes(sys.argv[1], b'half')"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "file"]).returncode == 9
    assert storage.list_objects(tmp_path) == []
