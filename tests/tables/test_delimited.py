"""CSV, TSV and text files, as programs and people write them."""

import tracemalloc

import pytest

from fastal._tables._open import open_source
from tests.tables.helpers import answers, lines, pool, saved

pytestmark = pytest.mark.usefixtures("parser")


def stray_quotes(later, last=30):
    texts = [f"text number {n}" for n in range(40)]
    texts[3], texts[last] = '"an opening', later
    return texts


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("last", [4, 30])
@pytest.mark.parametrize("later", ['it is 24"', 'a 24" screen', '"Hi" she said'])
def test_a_file_that_never_quotes_keeps_every_row(tmp_path, separator, later, last):
    texts = stray_quotes(later, last)
    rows = [f"t{n}{separator}no{separator}{text}" for n, text in enumerate(texts)]
    path = saved(tmp_path, lines([separator.join(["id", "label", "text"]), *rows]))
    assert pool(path)["text"] == pool(path, "id")["text"] == texts
    assert answers(path) == [(f"t{n}", "no") for n in range(40)]


@pytest.mark.parametrize("later", ['it is 24"', 'a 24" screen'])
def test_stray_quotes_among_short_rows_are_refused(tmp_path, later):
    rows = [f"{n},{x}{',1' * (n % 2)}" for n, x in enumerate(stray_quotes(later))]
    with pytest.raises(ValueError, match="row 5: a quotation mark"):
        pool(saved(tmp_path, lines(["id,text,x", *rows])))


def test_stray_quotes_in_one_column(tmp_path):
    texts = stray_quotes('a 24" screen')
    assert pool(saved(tmp_path, lines(["text", *texts]))) == {"text": texts}
    with pytest.raises(ValueError, match="row 5: a quotation mark"):
        pool(saved(tmp_path, lines(["text", *stray_quotes('it is 24"')])))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",text\n0,a b\n1,c\n", {"column 1": "0|1", "text": "a b|c"}),
        (",text\nann,a b\nbob,c\n", {"column 1": "ann|bob", "text": "a b|c"}),
        ("a,b,\n1,2,3\n4,5,6\n", {"a": "1|4", "b": "2|5", "column 3": "3|6"}),
        ("a,b,\nu,v,w\nx,y,z\n", {"a": "u|x", "b": "v|y", "column 3": "w|z"}),
        ("a,,\n1,2,\n3,4,\n", {"a": "1|3", "column 2": "2|4"}),
        (",,c\n1,2,3\n4,5,6\n", {"column 1": "1|4", "column 2": "2|5", "c": "3|6"}),
        ("a\tb\n1\tx, y\t\n2\tz\t\n", {"a": "1|2", "b": "x, y|z"}),
        ("a,b,c\n1\n2,x\n3,y,z\n", {"a": "1|2|3", "b": "|x|y", "c": "||z"}),
        ("a,b,c\n1,x\n2,y\n", {"a": "1|2", "b": "x|y", "c": "|"}),
        ("text\ngood; cheap\nbad; slow\n", {"text": "good; cheap|bad; slow"}),
        ("text\na;b\nc;d\n", {"text": "a;b|c;d"}),
        ("review text\nok\nno, never\nfine\n", {"review text": "ok|no, never|fine"}),
        ('text\n"a, b"\n"c\nd"\n', {"text": "a, b|c\nd"}),
        ("price\n3,5\n4,25\n", {"price": "3,5|4,25"}),
        ("a,t\n1,u;v;w\n2,x;y;z\n", {"a": "1|2", "t": "u;v;w|x;y;z"}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": "1,5|3,5", "b": "2,5|4,5"}),
        ('a, b\n1, "x, y"\n2, "z"\n', {"a": "1|2", "b": "x, y|z"}),
        ('a,b\n1,"Hi\nBob, thanks"\n2,z\n', {"a": "1|2", "b": "Hi\nBob, thanks|z"}),
        ('a,b\n="007",x\n="08",y\n', {"a": "007|08", "b": "x|y"}),
        ("sep=;\na;b\nx,y;z\n", {"a": "x,y", "b": "z"}),
        ("```csv\na,b\n1,x\n2,y\n```\n", {"a": "1|2", "b": "x|y"}),
        ("Our towns\na,b\nu,v\nx,y\n", {"a": "u|x", "b": "v|y"}),
        ("Report, May\na;b\n1;x\n2;y\n", {"a": "1|2", "b": "x|y"}),
        ("By,Ann,\n\na,b,c\nu,v,w\n", {"a": "u", "b": "v", "c": "w"}),
        ("By,Ann\n\na,b\n1,x\n2,y\n", {"a": "1|2", "b": "x|y"}),
        ("# made, today\na,b\n1,x\n2,y\n\x1a", {"a": "1|2", "b": "x|y"}),
        ("# a,b\n1,x\n2,y\n", {"# a": "1|2", "b": "x|y"}),
        ("Sales\n\nland,2020\nA,1\nB,2\n", {"land": "A|B", "2020": "1|2"}),
        ("a,b\r\r\n1,x\r\r\n2,y\r\r\n", {"a": "1|2", "b": "x|y"}),
        ("a,b\n1,x\n\ufeffa,b\n2,y\n", {"a": "1|2", "b": "x|y"}),
        ("a,b\nx,1\ny,2\nTotal,3\n", {"a": "x|y", "b": "1|2"}),
        ("a,b\nx,1\ny,2\nTotal,7\n", {"a": "x|y|Total", "b": "1|2|7"}),
        ("a,b\n1,x\n2,y\n\nMade by Ann\n", {"a": "1|2", "b": "x|y"}),
        ("a,b\n,(kg)\nx,1\ny,2\n", {"a": "x|y", "b": "1|2"}),
        ("a,b\n,NA\nx,1\ny,2\n", {"a": "|x|y", "b": "NA|1|2"}),
        (
            "a,b\n1.jpg,x\n2.jpg,y\nmy 3.jpg,\n",
            {"a": "1.jpg|2.jpg|my 3.jpg", "b": "x|y|"},
        ),
        ("a,b\nRome,x\nNew York,\n", {"a": "Rome|New York", "b": "x|"}),
    ],
)
def test_every_row_is_read_whole_under_its_header(tmp_path, text, expected):
    found = pool(saved(tmp_path, text))
    assert {name: "|".join(cells) for name, cells in found.items()} == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["Good, and cheap", '"Bad"', "a; b; c", "last"],
        ["Good, cheap", "Bad, slow", "Fine, thanks"],
        ["one", "two"],
        ["a\ttab", "none", "none here"],
    ],
)
def test_a_txt_file_has_a_document_on_each_line(tmp_path, texts):
    assert pool(saved(tmp_path, lines(texts), "a.txt")) == {"text": texts}


def test_a_txt_file_may_be_a_table(tmp_path):
    for separator in "\t,;":
        path = saved(tmp_path, "a,b\n1,x\n2,y\n".replace(",", separator), "a.txt")
        assert pool(path) == {"a": ["1", "2"], "b": ["x", "y"]}
    path = saved(tmp_path, "review\ngood\n", "a.txt")
    assert pool(path, columns=["review"]) == {"review": ["good"]}


def test_a_sheet_s_rows_may_be_longer_or_shorter_than_its_header(tmp_path):
    for text in "id\tlabel\tx\n1\t2\t3\t\n4\n", "id,label,x\n1,2,a,\n4,,b,\n":
        assert answers(saved(tmp_path, text)) == [("1", "2"), ("4", None)]
    with pytest.raises(ValueError, match="row 2: it has 4 cells"):
        answers(saved(tmp_path, "id,label,x\n1,3,5,\n"))


def test_a_cell_may_hold_the_lines_of_a_narrower_table(tmp_path):
    text = 'id,label,log\n1,no,"a\n2,b\n3,c\n4,d"\n5,yes,e\n'
    assert answers(saved(tmp_path, text)) == [("1", "no"), ("5", "yes")]


def test_a_phrase_beside_an_empty_cell_is_a_row(tmp_path):
    towns = ["Rome", "Bonn", "Rio de Janeiro", "Nice", "Oslo", "Frankfurt am Main"]
    rows = [f"{town},{'' if ' ' in town else len(town)}" for town in towns]
    assert pool(saved(tmp_path, lines(["town,x", *rows])))["town"] == towns


@pytest.mark.parametrize("id", [None, "id"])
def test_the_limit_on_rows_above_the_header_is_named(tmp_path, id):
    table = ["id,label", *(f"{n},no" for n in range(20))]
    path = saved(tmp_path, lines(["a note"] * 49 + table))
    assert len(pool(path, id)["id"]) == len(answers(path)) == 20
    saved(tmp_path, lines([f"note {n}" for n in range(120)] + table))
    for read in lambda: pool(path, id), lambda: answers(path):
        with pytest.raises(ValueError, match=r"row 121: .* the limit is 49"):
            read()


@pytest.mark.parametrize(
    "second", ["\nname,town\nAnn,Rome\n", "rows not yet read\n3,z\n"]
)
def test_a_second_table_is_refused(tmp_path, second):
    with pytest.raises(ValueError, match=r"row [45]: a second table starts here"):
        pool(saved(tmp_path, "id,x\n1,a\n2,b\n" + second))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label,x\n1,a,b\n2,two\nlines,c\n3,d,e\n", "row 4: .* the rest of the row"),
        ("id,label,x\n1,a,b\n2;c;d\n", "row 3: it is one cell that holds ';'"),
        ('id,label,x\n1,a,b\n"2,c,d"\n', "row 3: it is one cell that holds ','"),
    ],
)
def test_a_broken_row_is_not_taken_for_a_short_one(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        pool(saved(tmp_path, text))


def test_labels_typed_beside_an_unsplit_sheet_are_not_lost(tmp_path):
    with pytest.raises(ValueError, match="row 3: a spreadsheet showed the whole row"):
        answers(saved(tmp_path, "id,label,x;\n1,,a;\n2,,b;yes\n"))


def test_thousands_of_columns(tmp_path):
    names = [f"c{n}" for n in range(5000)]
    path = saved(tmp_path, lines([",".join(names), *[",".join("1" * 5000)] * 3]))
    assert list(map(open_source([path, path]).name_of, names)) == names


def test_one_emoji_costs_no_memory(tmp_path):
    path = saved(tmp_path, "a,b\n1,😀\n" + f"2,{'x' * 1000}\n" * 30_000)
    tracemalloc.start()
    assert open_source([path], "a").n_rows == 30_001
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * path.stat().st_size


@pytest.mark.parametrize(
    "rows",
    [
        ["5.1,3.5,1.4,0.2,setosa", "4.9,3.0,1.4,0.3,setosa", "7.0,3.2,4.7,1.4,other"],
        ["39,Private,77516,Male", "50,Private,83311,Male", "38,State,215646,Female"],
    ],
)
def test_a_row_of_data_is_not_taken_for_the_header(tmp_path, rows):
    with pytest.raises(ValueError, match=r"row 1: it holds values.*names the columns"):
        pool(saved(tmp_path, lines(rows)))


@pytest.mark.parametrize(
    "header", ["0,1,2,3", "2021,2020,2019,2018", "size,2,1,3", "400.5,401,402.5,410"]
)
def test_numbers_may_name_columns(tmp_path, header):
    path = saved(tmp_path, lines([header, "5,3,1,8", "4,3,9,7", "7,3,4,1"]))
    assert list(pool(path)) == header.split(",")


@pytest.mark.parametrize("gap", ["NA", "<NA>", "n.a.", r"\N", "inf", "unknown"])
def test_a_first_row_of_gaps_is_not_taken_for_units(tmp_path, gap):
    path = saved(tmp_path, lines(["a,b", f",{gap}", "x,1", "y,2"]))
    assert pool(path)["b"] == [gap, "1", "2"]
