import pytest

from tests.scoring.sites import Site


@pytest.fixture(params=["folder", "minio"])
def site(request, tmp_path):
    return Site(request.getfixturevalue("bucket") if request.param == "minio" else tmp_path)


@pytest.fixture
def local(tmp_path):
    return Site(tmp_path)
