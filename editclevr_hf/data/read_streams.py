"""Read a stream into a `Dataset`, since scoring goes over the same rows several times."""

import uuid
from collections.abc import Mapping
from typing import Any

import datasets
import pyarrow as pa

from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.plain import unformatted
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger

# The argument of the generator behind `fresh_pairs`, by which such a stream is known.
ENDLESS_ARGUMENT = "fresh_shards"


def read_streams(data: Any) -> Any:
    """Replace a stream, or each stream in a dict, by a `Dataset` of its rows."""
    if isinstance(data, Mapping):
        return {name: read_streams(part) for name, part in data.items()}
    if not isinstance(data, datasets.IterableDataset):
        return data
    if _is_endless(data._ex_iterable):
        raise InputError("the stream never ends; choose a number of rows, as in stream.take(500)")
    logger.info("Reading the stream into memory.")
    stream = unformatted(data)
    if not stream.features:  # as after `map`
        return datasets.Dataset.from_list(list(stream))
    schema = stream.features.arrow_schema
    tables = [schema.empty_table()]
    for batch in stream.decode(False).iter(ROWS_PER_GROUP):
        tables.append(pa.Table.from_pydict(stream.features.encode_batch(batch), schema))
    info = datasets.DatasetInfo(description=stream.description, features=stream.features)
    return datasets.Dataset(pa.concat_tables(tables), info, fingerprint=uuid.uuid4().hex)


def _is_endless(step: Any) -> bool:
    """Tell whether a stream comes from `fresh_pairs` with no `take` on the way.

    `datasets` has no public way to tell, so this follows the chain of the stream's steps.
    """
    if isinstance(step, datasets.iterable_dataset.TakeExamplesIterable):
        return False
    if hasattr(step, "ex_iterable"):
        return _is_endless(step.ex_iterable)
    if hasattr(step, "ex_iterables"):  # streams that were joined
        return all(_is_endless(source) for source in step.ex_iterables)
    return ENDLESS_ARGUMENT in getattr(step, "kwargs", {})
