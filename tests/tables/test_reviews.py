import gzip
import os
import re
import zipfile
from pathlib import Path

import pytest
import rispy
from hypothesis import given
from hypothesis import strategies as st

from fastal._tables import _files
from fastal._tables._finding import find_files
from fastal._tables._open import open_source
from fastal._tables._reviews._duplicates import same_papers
from fastal._tables._reviews._keys import keys_of
from fastal._tables._reviews._paper import decision_in, paper_of
from fastal._tables._reviews._tagged import ris_records
from fastal._tables._reviews._write import noted, write_ris

TITLE = "Effects of β-blockers on Sjögren's syndrome: a randomised trial"
RIS = f"""\
TY  - JOUR
T1  - {TITLE}
A1  - Berg, J.
ZZ  - unknown
A1  - Li, X.
Y1  - 2020///
N2  - One line
   and another.
KW  - eyes
mouth
DO  - https://doi.org/10.1000/ABC
ER  -
"""
PUBMED = """\
PMID- 123
DP  - 2020 Feb
TI  - Effects of beta-blockers on Sjogren's syndrome: a randomised
      trial.
PG  - 10-9
LID - 10.1000/abc [doi]
FAU - van der Berg, Jan
AU  - van der Berg J
GR  - A grant with a long
      name

PMID- 124
TI  - Another.
"""


def opened(folder, **files):
    paths = [folder / name.replace("_", ".") for name in files]
    for path, data in zip(paths, files.values(), strict=True):
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return open_source(paths)


def rows(source):
    return source.cells(list(range(source.n_rows))).to_pylist()


def test_a_record_becomes_a_row(tmp_path):
    (row,) = rows(opened(tmp_path, a_ris=RIS))
    # Sheets hold these ids, so the way to make them can never change.
    assert row.pop("id") == "p0d3d8339b26483e"
    assert {name: cell for name, cell in row.items() if cell} == {
        "title": TITLE,
        "abstract": "One line and another.",
        "authors": "Berg, J.; Li, X.",
        "year": "2020",
        "keywords": "eyes; mouth",
        "doi": "10.1000/abc",
    }


@pytest.mark.parametrize(
    "files",
    [
        {"b_txt": RIS},
        {"b_txt": RIS.encode("utf-16")},
        {"b_RIS": RIS.replace("\n", "\r\n").encode("utf-8-sig")},
        {"b_ris": RIS.replace("\n", "\r")},
        {"b_txt": RIS.replace("\n", "\n\n")},
        {"b_ris": RIS.replace("  - ", "  -")},
        {"b_ris": RIS.replace("T1  -", "T1\xa0 \u2013")},
        {"b_txt_gz": gzip.compress(RIS.encode())},
        {"b_txt": f"Record #1 of 1\nProvider: Wiley\n\n{RIS}Link: x\n"},
        {"b_ris": f"\ufeff{RIS}\ufeff{RIS}", "c_ris": ""},
    ],
)
def test_files_as_they_are_saved(tmp_path, files):
    assert rows(opened(tmp_path, **files)) == rows(opened(tmp_path, a_ris=RIS))


def test_formats_mix(tmp_path):
    table = "Article Title,PubMed ID,Cited by,asreview_label\nAnother,124,7,1\n"
    source = opened(tmp_path, a_ris=RIS, b_txt=PUBMED, c_csv=table)
    assert (source.n_records, source.n_rows) == (4, 2)
    found = [(row["pmid"], row["decision"]) for row in rows(source)]
    assert found == [("124", "relevant"), ("123", "")]
    fields = source.records[1].fields
    assert ("N1", "PubMed GR: A grant with a long name") in fields
    assert {("AU", "van der Berg, Jan"), ("SP", "10"), ("PY", "2020")} < {*fields}
    assert ("N1", "Cited by: 7") in source.records[3].fields


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a_ris": RIS + RIS[:-6]}, r"line 13: .* no last line 'ER"),
        ({"a_ris": RIS[:-6] + RIS}, r"line 1: .* no last line 'ER"),
        ({"a_ris": RIS + RIS.replace("TY  ", "TY ")}, "line 14: .* no line 'TY"),
        ({"a_ris": RIS + PUBMED}, "line 13: .* both RIS and PubMed"),
        ({"a_ris": PUBMED + RIS}, "line 14: .* both RIS and PubMed"),
        ({"a_ris": "<html>Please sign in</html>"}, "no line that starts with"),
        ({"a_ris": "\n"}, "has no rows"),
        ({"a_ris": RIS, "b_csv": "x,y\na,1\n"}, "b.csv has no column 'title'"),
        ({"a_ris": RIS.replace("eyes", "x\n" * 10**6)}, "KW is longer than"),
    ],
    ids=range(9),
)
def test_faults_are_named(tmp_path, files, message):
    with pytest.raises(ValueError, match=message):
        opened(tmp_path, **files)


def test_no_export_in_a_folder_is_passed_over(tmp_path):
    (tmp_path / "_first.ris").write_bytes(RIS.encode())
    (tmp_path / "second.nbib").write_bytes(PUBMED.encode())
    (tmp_path / "protocol.pdf").touch()
    assert open_source(find_files(".", tmp_path)).n_records == 3
    (tmp_path / "third.bib").write_text("@article{a, title={Lost}}")
    with pytest.raises(ValueError, match=r"third\.bib is not a"):
        open_source(find_files(".", tmp_path))


def test_the_pool_s_limit_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "MAX_POOL_BYTES", 300)
    with pytest.raises(ValueError, match="the limit is"):
        opened(tmp_path, a_ris=RIS, b_ris=RIS)


def keys(**tags):
    fields = {"TI": TITLE, "PY": "2020", "AU": "Berg, J."} | tags
    return keys_of(paper_of(list(fields.items())))


DOI = {"DO": "10.1000/a"}
SHORT = {"TI": "Editorial", "VL": "3", "SP": "1"}
FULL = DOI | {"AB": "We gave the drug to some patients, and not to others. " * 3}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"TI": TITLE.upper() + ".", "AU": "J. van der Berg"}),
        ({}, {"TI": TITLE.replace("β", "<i>&beta;</i>"), "AU": "BERG JA"}),
        (DOI, {"TI": f"[{TITLE}]. [Review] [45 refs]", "AU": ""}),
        (DOI, {"UR": "http://dx.doi.org/10.1000%2FA", "PY": "2019"}),
        (DOI, {"L3": "doi:10.1000/a.", "TI": TITLE.partition(":")[0]}),
        (DOI, DOI | {"TI": TITLE.replace("ised", "ized")}),
        (
            DOI | {"TI": "Oesophageal tumours and anaemia in two centres"},
            DOI | {"TI": "Esophageal tumors and anemia in two centers - a programme"},
        ),
        (FULL, FULL | {"TI": TITLE.replace("β", "?")}),
        (FULL | {"TI": TITLE[:35]}, DOI | {"AB": FULL["AB"].upper() + "© 2020"}),
        ({"PM": "7"}, {"DB": "Scopus", "C2": "7", "TI": "Wirkung von Betablockern"}),
        ({"C3": "PUBMED 7"}, {"UR": "pubmed.ncbi.nlm.nih.gov/7/", "PY": "2021"}),
        (SHORT, SHORT | {"AB": "More."}),
    ],
)
def test_one_paper(one, other):
    assert same_papers([keys(**one), keys(**other)]) == [[0, 1]]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (DOI, {"DO": "10.1000/b"}),
        ({"PM": "7"} | DOI, {"PM": "8"} | DOI),
        ({}, {"PY": "2021"}),
        ({}, {"AU": "Li, X."}),
        ({"VL": "25"}, {"VL": "9"}),
        ({}, {"M3": "Erratum"}),
        (DOI, DOI | {"TI": f"Erratum: {TITLE}"}),
        (DOI, DOI | {"TI": f"{TITLE}: reply"}),
        (DOI, DOI | {"TI": f"{TITLE} (vol 3, pg 1, 2020)"}),
        ({"PM": "7"}, {"PM": "7", "TI": f"Correction to: {TITLE}"}),
        (DOI, DOI | {"TI": "Another abstract in the same supplement"}),
        *(
            (FULL | {"TI": f"{TITLE} {one}"}, DOI | {"TI": f"{TITLE} {other}"} | more)
            for one, other in [
                ("(part I)", "(part II)"),
                ("in type 1 diabetes", "in type 2 diabetes"),
                ("in hepatitis B", "in hepatitis C"),
                ("in men", "in women"),
                ("in hypothyroidism", "in hyperthyroidism"),
                ("in children", "in children with asthma"),
            ]
            for more in [{}, {"AB": FULL["AB"].replace("some", "all")}]
        ),
        (FULL, FULL | {"TI": "Another chapter, under the book's own abstract"}),
        (SHORT, SHORT | {"SP": "90"}),
        ({"TI": "Reply", "T2": "Gut"}, {"TI": "Reply", "T2": "Lancet"}),
        ({"TI": "", "AB": "One"}, {"TI": "", "AB": "Two"}),
        ({"DB": "Medline", "ID": "7"}, {"DB": "Medline", "ID": "7", "TI": "Other"}),
    ],
)
def test_two_papers(one, other):
    assert same_papers([keys(**one), keys(**other)]) == [[0], [1]]


RECORDS = st.fixed_dictionaries(
    {
        "TI": st.sampled_from([TITLE, TITLE[:45], f"Reply: {TITLE}", "Editorial", ""]),
        "DO": st.sampled_from(["", "10.1000/a", "10.1000/b"]),
        "PM": st.sampled_from(["", "", "1", "2"]),
        "AU": st.sampled_from(["", "Berg", "Li"]),
    }
)


@given(st.lists(RECORDS, min_size=1, max_size=9), st.randoms())
def test_order_changes_no_paper(records, random):
    every, order = [keys(**tags) for tags in records], list(range(len(records)))
    random.shuffle(order)
    again = same_papers([every[at] for at in order])
    assert sorted(sorted(order[at] for at in x) for x in again) == same_papers(every)


PIECES = ["\n", "\r", "\u2028", "\x85", " ", "ER  - ", "TY  - JOUR", "N1  - ", "a", "é"]
TEXTS = st.lists(st.sampled_from([*PIECES, "ASReview_relevant"])).map("".join)


@given(TEXTS, TEXTS)
def test_text_forges_nothing(tmp_path_factory, text, label):
    path = tmp_path_factory.getbasetemp() / "forged.ris"
    fields = [("TY", "JOUR"), ("N1", text), ("AB", text), ("KW", text)]
    write_ris(path, [noted(fields, "irrelevant", {"label": label})] * 2)
    written = path.read_bytes().decode()
    assert all(not line or line.rfind("  - ") == 2 for line in _odd_lines(written))
    assert written.count("ER  -") == written.count("TY  -") == 2
    for record in rispy.load(path, encoding="utf-8"):
        assert record["notes"][0] == "ASReview_irrelevant"
    ours = [decision_in(own) for _, own in ris_records(path, path.read_bytes())]
    assert ours == ["irrelevant"] * 2


def _odd_lines(text):
    return [x for x in text.splitlines() if len(re.findall("[A-Z0-9]  -", x)) != 1]


@pytest.mark.parametrize(
    ("note", "word"),
    [
        ("<p>ASReview_irrelevant</p>", "irrelevant"),
        ("Cited by 3\nASReview_relevant", "relevant"),
        ("undefined; ASReview_not_seen; more", "not_seen"),
        ("Ann doubts ASReview_relevant here", ""),
    ],
)
def test_asreview_s_notes(note, word):
    assert decision_in([("N1", note)]) == word


@pytest.mark.skipif("FASTAL_DATA" not in os.environ, reason="needs FASTAL_DATA")
def test_published_exports_open_whole_and_are_written_back(tmp_path):
    packed = Path(os.environ["FASTAL_DATA"], "as-published", "citation-exports.zip")
    with zipfile.ZipFile(packed) as file:
        file.extractall(tmp_path)
    paths = sorted(tmp_path.glob("*.ris"))
    assert len(paths) == 24
    for path in paths:
        text, source = path.read_text("utf-8-sig"), open_source([path])
        assert source.n_records == len(re.findall("^(ER  -|PMID-)", text, re.M))
        assert all(row["title"] and row["year"] for row in rows(source))
        out = tmp_path / "out.txt"
        write_ris(out, (noted(x.fields, None, {}) for x in source.records))
        assert len(rispy.load(out, encoding="utf-8")) == source.n_records
        ids = [row["id"] for row in rows(open_source([out]))]
        assert ids == [row["id"] for row in rows(source)]
        kept = " ".join(out.read_text("utf-8").split())
        if path.name != "pubmed.ris":
            for line in re.findall("^[A-Z][A-Z0-9]  -.*", text, re.M):
                assert " ".join(line.split()) in kept
    # These eleven hold twelve titles in all, as each program passed them on.
    names = (
        "covidence",
        "embase",
        "endnote",
        "eppi",
        "mendeley",
        "rayyan",
        "refw",
        "zot",
    )
    same = open_source([path for path in paths if path.name.startswith(names)])
    assert (same.n_records, same.n_rows) == (110, 12)
