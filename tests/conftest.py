import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real example data."""
    if not os.environ.get("DWARFBOOK_DATA"):
        pytest.skip("set DWARFBOOK_DATA to a folder of the example data")
    return Path(os.environ["DWARFBOOK_DATA"]).resolve()
