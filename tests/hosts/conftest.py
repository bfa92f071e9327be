"""The release bundle in real hosts. Build it first, and the `ormia` command."""

import os
from pathlib import Path

import pytest

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")).resolve()


@pytest.fixture(scope="session")
def bundle():
    return Path(os.environ.get("ORMIA_VST3", TARGET / "bundled/Ormia.vst3"))


@pytest.fixture(scope="session")
def ormia():
    return TARGET / "release/ormia"


@pytest.fixture(scope="session")
def ear():
    return TARGET / "ear/bin/ear-render"
