import os
import time

from sessions_app.services.imports import folders
from tests.transcripts import Claude, saved, usual_home


def test_a_found_file_shows_its_request_and_whether_it_is_imported(
    dashboard, tmp_path, monkeypatch
):
    for name, folder in usual_home(tmp_path).items():
        monkeypatch.setenv(name, folder)
    path = folders.usual()[0].path / "shop.jsonl"
    path.write_bytes(saved(Claude("shop").turn("Mend the cart")))
    assert "Mend the cart" in dashboard.text("/import/")
    assert ">Imported<" not in dashboard.text("/import/")
    dashboard.post("/import/file/", path=str(path))
    assert ">Imported<" in dashboard.text("/import/")
    os.utime(path, (time.time() + 60,) * 2)
    assert "> Update <" in dashboard.text("/import/")
