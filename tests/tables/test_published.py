"""Files as their publishers made them, from init to predict."""

import warnings
import zipfile

import numpy as np
import pytest

from fastal import Project
from fastal._data import Schema, local_pool
from fastal._tables._open import open_source
from tests.project.helpers import read_csv, write_csv
from tests.tables.helpers import pool

EMBASE = 10, 49, "PUI", "Publication Year", "2024", "Abstract", "Fossil feathers have"
#: Rows, columns, the id, and two columns with their first cells: numbers, then words.
FILES = {
    "bank.csv": (4521, 17, None, "balance", "1787", "job", "unemployed"),
    "Telco-Customer-Churn.csv": (
        *(7043, 21, "customerID"),
        *("TotalCharges", "29.85", "PaymentMethod", "Electronic check"),
    ),
    "cinahl.csv": (10, 18, "Accession Number", "Volume", "19", "ISSN", "19326203"),
    "cochrane.csv": (3, 20, "CENTRAL ID", "Year", "2011", "Author(s)", "Bywater, T; H"),
    "covidence.csv": (10, 16, "Covidence #", "Volume", "15", "Title", "Cellular"),
    "embase.csv": EMBASE,
    "embase.xlsx": EMBASE,
    "excel.csv": EMBASE,
    "eppireviewer.xlsx": (10, 5, "ID", "Year", "2024", "Title", "A juvenile bird"),
    "googlescholar.csv": (10, 8, None, "Year", "2001", "Authors", "Barrett, Paul M;"),
    "openalex.csv": (9, 165, "id", "fwci", "6.457", "title", "A bioprovince"),
    "pubmed.csv": (10, 11, "PMID", "Publication Year", "2020", "Title", "Time lapse:"),
    "rayyan.csv": (10, 21, "key", "year", "2024", "authors", "Yang, Z. and Jiang"),
    "refworks.tsv": (
        *(100, 61, "Reference Id"),
        *("Pub Year", "2014", "Title Primary", "The effect of intra-arterial"),
    ),
    "scopus.csv": (10, 46, "EID", "Year", "2024", "Authors", "Wilson L.N.; Gardner"),
    "zotero.csv": (10, 87, "Key", "Volume", "15", "Title", "Cellular structure"),
}


@pytest.fixture(scope="module")
def published(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    with zipfile.ZipFile(data_dir / "as-published" / "citation-exports.zip") as archive:
        archive.extractall(folder)
    paths = [*folder.iterdir(), *(data_dir / "as-published").iterdir()]
    return {path.name: path for path in paths}


@pytest.mark.parametrize("name", FILES)
def test_from_init_to_predict(published, tmp_path, name):
    n_rows, n_columns, id, amount, number, words, start = FILES[name]
    table = open_source([published[name]]).cells(np.arange(n_rows))
    assert table.to_pydict() == pool(published[name], id)
    assert table.shape == (n_rows, n_columns)
    assert table[amount][0].as_py() == number
    assert table[words][0].as_py().startswith(start)
    kinds = Schema.of(local_pool(table)).kinds
    assert kinds[amount] == "number"
    assert kinds[words] in ("text", "category")

    with warnings.catch_warnings(action="ignore"):  # of rows without ids, or long ids
        project = Project.init(tmp_path / "work", published[name], id=id)
        header, *rows = read_csv(sheet := project.next(min(n_rows, 8)))
    for at, row in enumerate(rows):
        row[1] = ["yes", "no"][at % 2]
    write_csv(sheet, [header, *rows])
    assert project.labels() == {row[0]: row[1] for row in rows}
    assert len(read_csv(project.predict(tmp_path / "out.csv"))) == n_rows + 1


def test_one_export_reads_the_same_in_three_formats(published):
    first, *others = (
        pool(published[name]) for name in ("embase.csv", "excel.csv", "embase.xlsx")
    )
    for other in others:
        assert list(other) == list(first)
        assert other["Title"] == first["Title"]


def test_an_export_with_two_tables_is_refused(published, tmp_path):
    with pytest.raises(ValueError, match="row 8: a second table starts here"):
        Project.init(tmp_path / "work", published["abstrackr.csv"])
