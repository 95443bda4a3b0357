import io

import pytest

from ledger.ingest.pack import Pack
from ledger.ingest.reader import read


@pytest.fixture
def load(tmp_path):
    """Load a pack from its text, under a [source] table of three lines."""

    def load(toml):
        path = tmp_path / "pack.toml"
        path.write_text(f'[source]\nname = "jobs"\nkind = "system"\n{toml}', encoding="utf-8")
        return Pack.load(path)

    return load


@pytest.fixture
def reader(load):
    """Make a function that reads a file's content with a pack of one predicate, `p`, and one extract."""

    def reader(args="job = 'text'", formula="p(?job)", *, settings="", extract="", predicate=""):
        pack = load(
            f"[input]\n{settings}\n[predicates.p]\nargs = {{ {args} }}\n{predicate}\n"
            f'[[extract]]\nformula = "{formula}"\n{extract}\n'
        )

        def readings(content, name="in"):
            return list(read(pack, io.BytesIO(content.encode() if isinstance(content, str) else content), name))

        readings.pack = pack
        return readings

    return reader
