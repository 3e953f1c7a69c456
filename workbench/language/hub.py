"""Downloads from the Hugging Face hub. They resume, and a file appears only once it is whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.files.places import cache_folder
from workbench.progress import Stopped


def download_folder(repository: str) -> Path:
    return cache_folder("downloads", repository.replace("/", "--"))


def fetch(repository: str, filename: str, revision: str | None) -> Path:
    """The local copy of a file, downloaded with a progress bar if there is none."""
    path = download_folder(repository) / filename
    if not path.is_file():
        from huggingface_hub import hf_hub_download

        with _explained(repository):
            hf_hub_download(repository, filename, revision=revision, local_dir=download_folder(repository))
    return path


def listing(repository: str, revision: str | None) -> list[str]:
    from huggingface_hub import model_info

    with _explained(repository):
        return [file.rfilename for file in model_info(repository, revision=revision).siblings or []]


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Stopped:
        raise
    except Exception as error:  # The hub's client raises its HTTP library's errors, which vary by release.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise WorkbenchError(
            f"Could not download {repository} ({reason}). Check the name, the connection and the free disk "
            "space, then retry. Only the first use of a model needs a connection; model.mind=coded needs none."
        ) from error
