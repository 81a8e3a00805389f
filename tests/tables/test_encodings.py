"""Text files in the encodings that people's programs save."""

import pytest

from fastal._tables import _encoding
from fastal._tables._open import open_source
from tests.tables.helpers import answers, lines, pool, saved, whole

TEXTS = {
    "gbk": ["这个产品很好用", "送货太慢了", "质量不错"],
    "cp950": ["這個產品很好用", "送貨太慢了", "品質不錯"],
    "cp932": ["この商品はとても良いです", "配送が遅い", "コーヒー"],
    "cp949": ["이 제품은 아주 좋습니다", "배송이 늦어요", "감사합니다"],
    "cp1251": ["Очень хороший товар", "Доставка опоздала", "Спасибо"],
    "koi8-r": ["Очень хороший товар", "Доставка опоздала", "Спасибо"],
    "cp1253": ["Αυτό είναι πολύ καλό", "Ευχαριστώ πολύ", "Άργησε"],
    "cp1250": ["Przesyłka dotarła późno", "Dziękuję, świetna jakość", "Żaden błąd"],
    "cp1254": ["Bu ürün çok güzel değil", "Kargo yavaş", "İyi görünüyor"],
    "mac-roman": ["Très déçu, à éviter", "Reçu en août", "La fenêtre était cassée"],
    "cp1252": ["Très déçu, à éviter", "Größe “M” für 5 €", "Reçu en août"],
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16", "utf-32"], ("é", "是", "😀")),
}
WESTERN = "sí é à déjà ÉTÉ não größer naïve œuvre £5 µm Ñu año très € “yes” ação"


@pytest.mark.parametrize("encoding", TEXTS)
def test_pools_and_sheets_are_read_in_their_own_encoding(tmp_path, encoding):
    texts = list(TEXTS[encoding]) * 20
    rows = [f"{n};{text};{n * 0.37:.2f}" for n, text in enumerate(texts)]
    path = saved(tmp_path, lines(["id;label;x", *rows]), encoding=encoding)
    source = open_source([path])
    assert whole(source)["label"] == texts
    assert path.read_bytes().decode(source.encodings[path]).endswith(rows[-1] + "\n")
    assert [label for _, label in answers(path)] == texts


@pytest.mark.parametrize(
    ("word", "encoding"),
    [(word, "cp1252") for word in WESTERN.split()]
    + [("да", "cp1251"), ("好评", "gbk"), ("はい", "cp932"), ("é", "utf-8")],
)
def test_one_word_in_a_short_sheet(tmp_path, word, encoding):
    path = saved(tmp_path, f"id,label\r\n1,no\r\n2,{word}", encoding=encoding)
    assert answers(path) == [("1", "no"), ("2", word)]


def test_names_from_several_western_languages(tmp_path):
    names = [
        "Søren Åberg",
        "José Muñoz",
        "François Lefèvre",
        "Jürgen Weiß",
        "João Araújo",
    ]
    path = saved(tmp_path, lines(["name", *names * 40]), encoding="cp1252")
    assert pool(path)["name"] == names * 40


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "utf-8"])
def test_the_first_accent_may_come_late(tmp_path, encoding):
    rows = ["no accent here"] * 30_000 + list(TEXTS[encoding])
    assert pool(saved(tmp_path, lines(["a", *rows]), encoding=encoding))["a"] == rows


def test_italian_is_not_taken_for_another_language(tmp_path):
    texts = ["Non è più così", "Però la qualità è buona", "Perché è già arrivato"]
    assert pool(saved(tmp_path, lines(["a", *texts]), encoding="cp1252"))["a"] == texts


@pytest.mark.parametrize("named", ["cp850", "mac-roman", "cp1252", "latin-1"])
def test_a_named_encoding_is_for_files_that_are_not_unicode(tmp_path, named):
    for encoding in named, "utf-8", "utf-16":
        path = saved(tmp_path, "id,label\n1,très\n", encoding=encoding)
        assert answers(path, named) == [("1", "très")]


def test_a_named_encoding_is_not_second_guessed(tmp_path):
    path = saved(tmp_path, lines(["a", *TEXTS["cp1251"]]), encoding="cp1251")
    assert pool(path, encoding="cp1252")["a"][-1] == "Ñïàñèáî"


@pytest.mark.parametrize("named", [None, "cp1252"])
@pytest.mark.parametrize("chunk", [37, 1 << 20])
@pytest.mark.parametrize("n_rows", [1, 40])
def test_one_row_in_another_encoding_is_named(
    tmp_path, monkeypatch, n_rows, chunk, named
):
    monkeypatch.setattr(_encoding, "_CHUNK", chunk)
    start = lines(["id,label", '0,"two\nlines"', *["1,Köln"] * n_rows]).encode()
    path = saved(tmp_path, start + "2,café\n".encode("cp1252") + "3,Liège\n".encode())
    for read in pool, answers:
        with pytest.raises(ValueError, match=f"pool.csv, row {n_rows + 3}: it is not"):
            read(path, encoding=named)


def test_one_utf8_row_in_a_windows_file_is_named(tmp_path):
    start = lines(["id,label", "1,Köln", "2,très déçu"]).encode("cp1252")
    with pytest.raises(ValueError, match="row 4: it is in UTF-8, unlike row 2"):
        pool(saved(tmp_path, start + "3,café\n".encode()))


def test_a_file_that_is_no_text_is_refused(tmp_path):
    with pytest.raises(ValueError, match="is not a text file"):
        pool(saved(tmp_path, b"PK\3\4\x14\0\0\0\x08\0\0\0!\0"))
