import pytest
from typer.testing import CliRunner

from contextui import cli
from contextui.dsh import program


@pytest.fixture
def patch_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "dsh 主目录"))
    (tmp_path / "dsh 主目录").mkdir()
    return tmp_path / "dsh 主目录" / "cordis.patch.yml"


@pytest.fixture
def run(patch_file):
    return lambda *arguments: CliRunner().invoke(cli.app, arguments)


@pytest.fixture
def without_dsh(monkeypatch):
    monkeypatch.setattr(program, "find", lambda _: None)
