import numpy as np
import openpyxl

from fastal._project._sheets import read_sheet
from fastal._tables._open import open_source


def saved(folder, content, name="pool.csv", encoding="utf-8"):
    data = content if isinstance(content, bytes) else content.encode(encoding)
    (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def save_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def whole(source):
    return source.cells(np.arange(source.n_rows)).to_pydict()


def pool(path, id=None, **options):
    return whole(open_source([path], id, **options))


def answers(path, encoding=None):
    sheet = read_sheet(path, "id", encoding)
    return list(zip(sheet.ids, sheet.labels, strict=True))


def lines(rows):
    return "".join(f"{row}\n" for row in rows)
