import tempfile
from pathlib import Path

import pytest

triton_cache = pytest.importorskip("triton.runtime.cache")


@pytest.mark.parametrize("writable", [True, False])
def test_triton_gets_back_only_what_is_intact(tmp_path, monkeypatch, writable):
    import cosgnn.ops.cuda  # noqa: F401

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    if not writable:
        (tmp_path / "triton").write_text("a file is in the way")
    first, second = (triton_cache.get_cache_manager("ab" * 32) for _ in range(2))
    group = {"kernel.cubin": first.put(b"code", "kernel.cubin")}
    first.put_group("kernel.json", group)
    assert second.get_group("kernel.json") == group
    Path(group["kernel.cubin"]).write_bytes(b"cove")
    assert second.get_group("kernel.json") is second.get_file("kernel.cubin") is None
