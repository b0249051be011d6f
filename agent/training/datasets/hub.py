"""Streams a data set from the Hugging Face hub. Nothing is kept on disk, and no script of the set's is run."""

from collections.abc import Iterator
from typing import IO, cast

from agent.errors import HarkenError
from agent.models.hub_client import set_up_hub_client
from agent.training.datasets.example import PARQUET_SUFFIX, Example, Selection
from agent.training.datasets.parquet import read_tables

REVISIONS = ("main", "refs/convert/parquet")
"""On the second, the hub keeps a Parquet copy of a set that was uploaded in another form."""


def read_hub(name: str, selection: Selection) -> Iterator[Example]:
    set_up_hub_client()
    try:
        yield from _read(name, selection)
    except HarkenError:
        raise
    except Exception as error:  # The hub's client raises its HTTP library's errors as they are.
        cause = " ".join(" ".join(str(error).split("\n\n")[:2]).split()).rstrip(".")
        raise HarkenError(
            f"Cannot read {name} from huggingface.co: {cause}. "
            "Check the name and the network. A gated data set needs a token in HF_TOKEN."
        ) from None


def _read(name: str, selection: Selection) -> Iterator[Example]:
    from huggingface_hub import HfApi, HfFileSystem

    for revision in REVISIONS:
        files = HfApi().list_repo_files(name, repo_type="dataset", revision=revision)
        if tables := [file for file in files if file.endswith(PARQUET_SUFFIX)]:
            break
    else:
        raise HarkenError(f"{name} has no Parquet files. Download it, and give its folder.")
    hub = HfFileSystem()

    def open_table(table: str) -> IO[bytes]:
        return cast(IO[bytes], hub.open(f"datasets/{name}/{table}", revision=revision))

    yield from read_tables(name, tables, open_table, selection, None)
