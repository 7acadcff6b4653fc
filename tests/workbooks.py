from zipfile import ZIP_DEFLATED, ZipFile


def rewrite(path, part, *replacements):
    """Replace text in one part of a workbook, to make what openpyxl does not write."""
    with ZipFile(path) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    for old, new in replacements:
        assert old.encode() in parts.setdefault(part, b"")
        parts[part] = parts[part].replace(old.encode(), new.encode())
    with ZipFile(path, "w", ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
