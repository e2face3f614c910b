"""Stream rows into and out of parquet files."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError

ROWS_PER_GROUP = 100  # what the Hub's viewer asks of image datasets
_MAGIC = b"PAR1"  # the first bytes of every parquet file


@contextmanager
def opened(path: Path) -> Iterator[pq.ParquetFile]:
    """Open a parquet file, and name it in any error that reading it raises."""
    try:
        with pq.ParquetFile(
            path.absolute(), pre_buffer=False, page_checksum_verification=True
        ) as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is truncated, damaged or not parquet: {error}") from None


def is_parquet(path: Path) -> bool:
    """Tell whether a file begins as a parquet file does."""
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def is_whole(path: Path) -> bool:
    """Tell whether a parquet file exists and was written to its end."""
    try:
        with opened(path):
            return True
    except InputError:
        return False


def read_tables(path: Path, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """Yield a file's row groups, one at a time."""
    with opened(path) as file:
        missing = set(columns or ()) - set(file.schema_arrow.names)
        if missing:
            raise InputError(f"{path} lacks the columns {', '.join(sorted(missing))}")
        for group in range(file.num_row_groups):
            yield file.read_row_group(group, columns, use_threads=False)


def read_rows(path: Path, columns: Sequence[str] | None = None) -> Iterator[Row]:
    """Yield a file's rows as dicts, with one row group in memory at a time."""
    for table in read_tables(path, columns):
        yield from table.to_pylist()


def write_tables(
    path: Path, schema: pa.Schema, tables: Iterable[pa.Table], group: int = ROWS_PER_GROUP
) -> int:
    """Write the rows of `tables` to one file, and return how many there were.

    Every row group but the last has `group` rows, so the file's bytes do not depend on how the
    rows were divided among the tables.
    """
    pending = schema.empty_table()
    count = 0
    with pq.ParquetWriter(
        path.absolute(),
        schema,
        use_dictionary=False,
        write_page_checksum=True,
        write_page_index=True,
    ) as writer:
        for table in tables:
            pending = pa.concat_tables([pending, table.cast(schema)])
            count += len(table)
            while len(pending) >= group:
                writer.write_table(pending[:group].combine_chunks())
                pending = pending[group:]
        if len(pending) > 0:
            writer.write_table(pending.combine_chunks())
    return count
