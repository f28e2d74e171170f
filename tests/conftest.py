import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not ours to ship."""
    beside = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SPRINGCUT_DATA", beside))
    if not folder.is_dir():
        pytest.skip("no data sets: set SPRINGCUT_DATA to their folder")
    return folder
