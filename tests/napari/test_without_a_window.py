import sys

import pytest
from click.testing import CliRunner

import springcut.napari
from springcut.cli import main


@pytest.mark.parametrize(
    ("found", "advice"), [(None, "pip install"), (True, "there is no screen")]
)
def test_what_is_missing_is_named_in_one_line(monkeypatch, found, advice):
    monkeypatch.setattr(springcut.napari, "find_spec", lambda _: found)
    monkeypatch.setattr(sys, "platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    result = CliRunner().invoke(main, ["view"])
    assert (result.exit_code, len(result.output.splitlines())) == (1, 1)
    assert advice in result.output
