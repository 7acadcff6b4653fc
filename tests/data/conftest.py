import pytest
from openpyxl import Workbook

from unimo_sum.data.reading import read_records
from unimo_sum.settings import FileSettings


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a workbook's {sheet: rows} to a file, and give its path."""

    def write(name, content):
        path = tmp_path / "模型 一" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            book = Workbook()
            book.remove(book.active)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read():
    """A file as a list of (source, *references)."""

    def pairs(path, need_source=True, need_target=False, **flags):
        records = read_records(str(path), FileSettings(**flags), need_source=need_source, need_target=need_target)
        return [(record.source, *record.references) for record in records]

    return pairs
