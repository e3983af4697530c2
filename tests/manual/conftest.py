import pytest

from tests.manual.reader import Reader


@pytest.fixture
def reader(command, tmp_path):
    return Reader(command, tmp_path / ".tools")
