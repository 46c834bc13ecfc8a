import pytest

from tests.review.outputs import Output


@pytest.fixture
def output(tmp_path):
    return Output(tmp_path / "out")


@pytest.fixture(params=["folder", "minio"])
def anywhere(request, output):
    return (
        Output(f"{request.getfixturevalue('bucket')}/out") if request.param == "minio" else output
    )
