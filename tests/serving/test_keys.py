import json
import sys

import pytest

from newsprism.cli.main import main
from newsprism.serve_deploy.quota.keys import holds_key


@pytest.fixture
def keys(tmp_path, monkeypatch, capsys):
    """Runs `newsprism keys ...`, and gives its exit code, output and errors."""
    monkeypatch.setenv("NEWSPRISM_HOME", str(tmp_path / "home"))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["newsprism", "keys", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_key_is_printed_alone_and_stored_only_as_a_hash(keys, tmp_path):
    code, out, err = keys("create", "desk", "--per-minute", "7", "--per-day", "70")
    key = out.strip()
    assert code == 0 and out == key + "\n" and holds_key(key) and key not in err
    assert key != keys("create", "other")[1].strip()
    for path in (tmp_path / "home").iterdir():
        assert key[4:].encode() not in path.read_bytes()
        assert path.stat().st_mode & 0o077 == 0
    listed = json.loads(keys("list", "--json")[1].splitlines()[0])
    assert (listed["name"], listed["per_minute"], listed["per_day"]) == ("desk", 7, 70)


def test_names_are_listed_as_they_were_given(keys):
    names = ["a:smile:b", "新闻 desk", "x" * 64]
    for name in names:
        keys("create", name)
    out = keys("list")[1]
    assert all(name in out for name in names) and "0 of 1,000" in out


def test_key_is_revoked_by_name_or_by_itself(keys):
    keys("create", "first")
    key = keys("create", "second")[1].strip()
    assert keys("revoke", "first")[0] == keys("revoke", key)[0] == 0
    assert keys("list")[1] == ""
    code, _, err = keys("revoke", key)
    assert code == 2 and key not in err
    assert keys("revoke", "first")[0] == 2
    assert keys("create", "first")[0] == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["taken"],
        [""],
        ["two\nlines"],
        ["trailing\n"],
        ["\x1b[31mred"],
        ["=SUM(A1)"],
        ["bad\udcff"],
        ["x" * 65],
        ["npk_" + "0" * 48],
        ["desk", "--per-minute", "0"],
        ["desk", "--per-day", "9" * 30],
    ],
    ids=ascii,
)
def test_bad_name_or_quota_makes_no_key(keys, arguments):
    keys("create", "taken")
    code, out, err = keys("create", *arguments)
    assert (code, out) == (2, "") and err.startswith("error: ") and "\x1b" not in err


def test_keys_go_to_valkey_when_its_url_is_set(keys, valkey_url, monkeypatch, tmp_path):
    monkeypatch.setenv("NEWSPRISM_REDIS_URL", valkey_url.replace("/0", "/1"))
    assert keys("create", "cluster")[0] == 0
    assert "cluster" in keys("list")[1]
    assert not (tmp_path / "home").exists()


def test_damaged_store_is_named(keys, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "keys.sqlite").write_text("not a database, but long enough to be read")
    code, _, err = keys("list")
    assert code == 1 and "keys.sqlite" in err
