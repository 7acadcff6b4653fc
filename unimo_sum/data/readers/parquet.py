"""Parquet."""

from unimo_sum.data.readers.streams import open_bytes
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError


def parquet_rows(path: str) -> Rows:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as file:
        try:
            batches = ParquetFile(file, buffer_size=1 << 20, pre_buffer=False).iter_batches(1024)
            yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)
        except (pa.ArrowException, OSError, EOFError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise UserError(f"{path} is not a readable Parquet file ({reason}). Copy it again.") from error
