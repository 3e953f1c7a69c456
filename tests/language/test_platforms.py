"""Windows and macOS, as far as Linux can stand in for them."""

from workbench.language import convert, library


def test_a_gpu_is_used_only_when_asked_for(monkeypatch):
    monkeypatch.setattr(library.llama(), "llama_supports_gpu_offload", lambda: True)
    monkeypatch.delenv("WORKBENCH_DEVICE", raising=False)
    assert library.device() == "CPU"
    monkeypatch.setenv("WORKBENCH_DEVICE", "gpu")
    assert library.device() != "CPU"


def test_a_model_converts_under_a_name_that_the_ansi_code_page_lacks(tmp_path, monkeypatch):
    from tiny_models import tiny_model

    quantise = library.llama().llama_model_quantize

    def as_on_windows(source, target, settings):
        return quantise(source, target, settings) if target.isascii() else 1

    monkeypatch.setattr(library.llama(), "llama_model_quantize", as_on_windows)
    monkeypatch.setattr(convert, "_write_f16", lambda folder, target: tiny_model(target))
    (folder := tmp_path / "José").mkdir()
    convert.convert(folder, folder / "model.gguf", "q8_0")
    assert [path.name for path in folder.iterdir()] == ["model.gguf"]
    assert (folder / "model.gguf").read_bytes().startswith(b"GGUF")
