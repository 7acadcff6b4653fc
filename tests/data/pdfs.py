"""Small PDFs written by hand, in Courier, whose characters are 0.6 of their size wide."""

import textwrap


def pdf(pages, trailer="", page_keys=""):
    """The bytes of a file of A4 pages. Each is a list of drawing operators."""
    font = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in map("\n".join, pages):
        keys = f"/MediaBox[0 0 595 842]/Resources<<{font}>>/Contents {len(objects) + 2} 0 R{page_keys}"
        objects += [f"<</Type/Page/Parent 2 0 R{keys}>>", f"<</Length {len(page)}>>\nstream\n{page}\nendstream"]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + end).encode()


def text(words, x, y, size=10, turn="1 0 0 1"):
    return f"BT /F {size} Tf {turn} {x} {y} Tm ({words}) Tj ET"


def column(lines, x=60, top=760):
    return [text(line, x, top - 12 * row) for row, line in enumerate(lines)]


def wrapped(paragraphs, width):
    return [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, width)]


PICTURE = "q 500 0 0 700 40 60 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q"
PASSWORD = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>"
