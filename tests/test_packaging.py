"""The wheel works by itself, away from the checkout."""

import re
import subprocess
import sys

import pytest

from tests.server import CHECKOUT, Server


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Built from the source archive, and installed beside the dependencies that we already have."""
    folder = tmp_path_factory.mktemp("安装 here")
    site = folder / "site"
    uv("build", "--no-build-isolation", "--out-dir", folder, CHECKOUT)
    uv("pip", "install", "--no-deps", "--target", site, *folder.glob("*.whl"))
    server = Server(folder / "home", {"PYTHONPATH": str(site)})
    server.command, server.folder = [site / "bin" / "contextui"], folder
    with server:
        yield server


def uv(*arguments):
    options = ["--offline", "--no-cache", "--python", sys.executable]
    subprocess.run([sys.executable, "-m", "uv", *arguments, *options], check=True)


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.mark.parametrize(
    "assets", ["templates", "static", "locale", "clients/dsh", "clients/agents"]
)
def test_the_wheel_carries_every_asset(installed, assets):
    packaged = installed.folder / "site" / "contextui" / assets
    assert files_in(packaged) == files_in(CHECKOUT / assets)


@pytest.mark.parametrize("url", ["/", "/api/v1/docs"])
def test_the_installed_command_serves_pages_and_all_that_they_link(installed, url):
    page = installed.request("GET", url, headers={"Authorization": f"Bearer {installed.token}"})
    links = re.findall(r'"(/static/[^"]+)"', page.body.decode())
    assert page.status == 200
    assert {installed.request("GET", link).status for link in links} == {200}


def test_the_installed_command_speaks_chinese_and_has_the_button(installed):
    page = installed.request("GET", "/sign-in/", headers={"Accept-Language": "zh-CN"})
    assert "<h1>登录</h1>" in page.body.decode()
    assert b"contextui-button" in installed.request("GET", "/button.js").body
    assert (installed.folder / "site/contextui/dsh/probe.mjs").is_file()


def test_the_installed_command_serves_its_own_copy(installed):
    (installed.folder / "site/contextui/templates/404.html").write_text("from the wheel")
    page = installed.request("GET", "/nope", headers={"Authorization": f"Bearer {installed.token}"})
    assert page.body == b"from the wheel"


def test_the_gateway_uses_the_wheels_own_copy_of_the_client(installed):
    code = (
        "import contextui.gateway.relay, contextui_client; print(ascii(contextui_client.__file__))"
    )
    where = subprocess.check_output(
        [sys.executable, "-c", code], env=installed.env, cwd=installed.folder
    )
    assert b"site/contextui/clients/python/contextui_client" in where
