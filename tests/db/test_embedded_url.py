import os
from pathlib import Path

from platformdirs import user_data_path

from ledger.db.embedded.server import EmbeddedServer


def test_every_spelling_of_a_home_has_one_url(tmp_path, monkeypatch):
    url = EmbeddedServer(tmp_path / "home").url
    (tmp_path / "link").symlink_to("home")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    for spelling in ("home", "link", "./home/", "~/home"):
        monkeypatch.setenv("LEDGER_HOME", spelling)
        assert EmbeddedServer().url == url
    assert EmbeddedServer(Path("other")).url != url


def test_the_default_depends_on_the_user(monkeypatch):
    monkeypatch.delenv("LEDGER_HOME", raising=False)
    for uid, home in ((0, Path("/var/lib/belief-ledger")), (1000, user_data_path("belief-ledger"))):
        monkeypatch.setattr(os, "geteuid", lambda uid=uid: uid)
        assert EmbeddedServer().url == EmbeddedServer(home).url


def test_nothing_is_created_before_start(tmp_path):
    server = EmbeddedServer(tmp_path / "absent")
    assert server.url.startswith("postgresql://ledger@/ledger?")
    assert not server.is_running
    assert not server.stop()
    assert not (tmp_path / "absent").exists()
