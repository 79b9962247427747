import gzip
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from coldray.errors import InputError
from coldray.ingest.io.reader import read_table
from coldray.ingest.table_sources import TableFile
from coldray.limits import LIMITS
from coldray.storage.locations import locate

CLEAN = "user,item,rating\n1,Café,4.5\n2,007,3\n"


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="table.csv", what="interactions", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(TableFile(path=str(path), **options), what)

    return write_and_read


def ids(table, column):
    codes, distinct = table.ids(column)
    return [distinct[code] if code >= 0 else None for code in codes]


def column_of(cells):
    return read_table(pd.DataFrame({"x": cells}), "items")


def assert_clean(table):
    assert len(table.columns) == 3
    assert ids(table, table.require("user")) == ["1", "2"]
    assert ids(table, table.require("item")) == ["Café", "007"]
    assert table.numbers(table.require("weight")).tolist() == [4.5, 3]


SAVED_OTHERWISE = {
    "clean": CLEAN,
    "semicolons and decimal commas": "user;item;rating\n1;Café;4,5\n2;007;3,0\n",
    "quoted decimal commas": 'user,item,rating\n1,Café,"4,5"\n2,007,3\n',
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "double colons": CLEAN.replace(",", "::") + "\n  \n",
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "upper-case padded header": CLEAN.replace("user,item,rating", " USER_ID , Item-Id ,RATING "),
    "empty rows": "\n" + CLEAN.replace("4.5\n", "4.5\n\n,,\n   \n") + ",,\n\n",
    "title": "Ratings, March\n\n" + CLEAN,
    "padded title": "Ratings,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31,\nBy,Ann,\n" + CLEAN,
    "title and semicolons": "Ratings, March\r\nuser;item;rating\r\n1;Café;4,5\r\n2;007;3,0\r\n",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "user,item,rating\n1,Café,4.5,\n2,007,3,\n",
    "spaces before quotes": 'user, item, rating\n1, "Café", 4.5\n2, "007", 3\n',
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "ids with a point": CLEAN.replace("1,", "1.0,").replace("2,", "2.0,"),
}


@pytest.mark.parametrize("content", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_another_way_gives_the_clean_result(read, content):
    assert_clean(read(content))


def test_gzip_is_read(read):
    assert_clean(read(gzip.compress(CLEAN.encode()), "table.CSV.GZ"))


def test_a_cut_off_gzip_is_refused(read):
    with pytest.raises(InputError, match="Cannot read"):
        read(gzip.compress((CLEAN + "3,9,1\n" * 5000).encode())[:-20], "table.csv.gz")


def test_a_file_uri_is_read(tmp_path):
    path = tmp_path / "my table [1].csv"
    path.write_text(CLEAN, encoding="utf-8")
    assert locate(path.as_uri())[1] == str(path)
    assert_clean(read_table(TableFile(path=path.as_uri()), "interactions"))


def test_skipped_title_rows_are_noted(read):
    assert "skipped 1 row" in read("Ratings\n" + CLEAN).notes[0]


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("separator", [",", "::"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding, separator):
    content = CLEAN.replace(",", separator).encode(encoding)
    with pytest.raises(InputError, match="`encoding`"):
        read(content)
    assert_clean(read(content, encoding=encoding))


def test_a_headerless_file_is_shown(read):
    with pytest.raises(InputError, match=r"no header.*\n  \| 1::10::5::978300760\n.*`columns`"):
        read("1::10::5::978300760\n", "ratings.dat")


def test_a_long_separator_knows_no_quoting(read):
    content = '01::"Odd, One: Out (1999)::A|B\n02::Two::B\n'
    table = read(content, "movies.dat", separator="::", columns=["item", "title", "genres"])
    assert table.text("title").tolist() == ['"Odd, One: Out (1999)', "Two"]


def test_columns_replace_a_header(read):
    assert_clean(read(CLEAN, columns=["user_id", "item_id", "weight"]))


@pytest.mark.parametrize("columns", [["item", "user", "rating"], ["user", "item"], list("abcd")])
def test_columns_that_do_not_fit_the_file_are_refused(read, columns):
    with pytest.raises(InputError, match="columns"):
        read(CLEAN, columns=columns)


@pytest.mark.parametrize("separator", [",", "::"])
@pytest.mark.parametrize("row", ["8,9", "8,9,1,1"])
def test_a_ragged_row_is_refused_and_shown(read, separator, row):
    content = CLEAN + "3,4,5\n" * 300 + row + "\n3,4,5\n"
    with pytest.raises(InputError, match=f"line 304 .*'{row.replace(',', separator)}'"):
        read(content.replace(",", separator))


@pytest.mark.parametrize("rest", ["2,Two\n3,Three\n", '2,Two\n3,"Three"\n4,Four\n'])
def test_an_open_quote_does_not_swallow_rows(read, rest):
    with pytest.raises(InputError, match=r"line 2 .*quote"):
        read('item,title\n1,"One\n' + rest)


def test_an_open_quote_in_a_large_file_is_found(read):
    with pytest.raises(InputError, match=r"line 303 .*quote"):
        read("item,title\n" + "1,One\n" * 301 + '2,"Two\n' + f"3,{'x' * 1000}\n" * 9000)


@pytest.mark.parametrize("rows", ['1,"One\n2,Two"\n', '1,"One\n2,Two\n3,x"\n4,"a,b"\n'])
def test_quotes_that_join_whole_rows_are_warned_of_until_quote_is_given(read, rows):
    assert "lines that look like rows" in read("item,title\n" + rows).notes[0]
    assert not read("item,title\n" + rows, quote='"').notes


def test_a_quoted_cell_may_hold_line_breaks_and_separators(read):
    assert read('item,title\n1,"a,\n""b"""\n2,c\n').text("title").tolist() == ['a,\n"b"', "c"]


def test_tags_in_every_row_are_not_taken_for_fields(read):
    assert read("key,labels\nx,a|b|c\ny,b|c|d\n").columns == ["key", "labels"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"PK\x03\x04", "table.xlsx", "spreadsheet. Save the sheet as CSV"),
        ("", "table.csv", "is empty"),
        ("user,item\n", "table.csv", "no rows"),
        ("user,item", "table.csv", "no rows"),
        ("user,user\n1,2\n", "table.csv", "2 columns called 'user'"),
        (CLEAN, "table.parquet", "Cannot read"),
    ],
)
def test_an_unusable_file_is_refused_with_the_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"rating\.csv does not exist"):
        read_table(TableFile(path=str(tmp_path / "rating.csv")), "interactions")


def test_a_missing_role_lists_the_columns(read):
    table = read(CLEAN)
    assert table.find("score") is None
    with pytest.raises(InputError, match="no score column among 'user', 'item', 'rating'"):
        table.require("score")


@pytest.mark.parametrize("cells", [["007", "7", "NA", "9007199254740993"], ["007", "7"], ["7", "7.0"], ["1", "9" * 19]])
def test_ids_are_text(read, cells):
    assert ids(read("item\n" + "\n".join(cells)), "item") == cells


@pytest.mark.parametrize(
    "cells",
    [
        [17850.0, np.nan, 3.0],
        pd.array([17850, None, 3], dtype="Int64"),
        pd.Categorical([17850, None, 3]),
        ["17850", "", " 3 "],
        [17850.0, None, "3"],
    ],
)
def test_ids_of_any_type_give_the_same_text(cells):
    assert ids(column_of(cells), "x") == ["17850", None, "3"]


@pytest.mark.parametrize("cells", [[2.0**53], np.float32([2**24]), ["1.23457E+11"]])
def test_ids_that_were_rounded_are_refused(cells):
    with pytest.raises(InputError, match="ids as text"):
        column_of(cells).ids("x")


def test_uuids_and_bins_are_text(tmp_path):
    key = uuid.UUID(int=7)
    parquet.write_table(pa.table({"x": pa.array([key.bytes], pa.uuid())}), tmp_path / "x.parquet")
    assert ids(read_table(TableFile(path=str(tmp_path / "x.parquet")), "items"), "x") == [str(key)]
    assert column_of(pd.cut([1, 9], [0, 5])).text("x").tolist() == ["(0, 5]", ""]


def test_a_named_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"title": ["a", "b"]}, index=pd.RangeIndex(5, 7, name="item_id"))
    frame.to_parquet(tmp_path / "items.parquet")
    for source in (frame, TableFile(path=str(tmp_path / "items.parquet"))):
        assert ids(read_table(source, "items"), "item_id") == ["5", "6"]


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "", "-2"],
        ["1,234.5", "n/a", "-2"],
        ["1.234,5", "NaN", "-2"],
        ["1\u00a0234,5", None, "−2"],
        ["1.2345e3", " ", " -2 "],
    ],
)
def test_numbers_are_read_as_people_write_them(cells):
    np.testing.assert_array_equal(column_of(cells).numbers("x"), [1234.5, np.nan, -2])


@pytest.mark.parametrize(
    ("cell", "message"),
    [("banana", "not a number"), ("inf", "not a finite"), ("1,234", "decimal comma or a thousands comma")],
)
def test_a_bad_number_is_named(cell, message):
    with pytest.raises(InputError, match=f"column 'x', data row 3: '{cell}' .*{message}"):
        column_of(["1", "1", cell]).numbers("x")


def test_two_decimal_marks_in_a_column_are_refused():
    with pytest.raises(InputError, match="'2,5' has another decimal mark"):
        column_of(["1.5", "3.5", "2,5"]).numbers("x")


def test_a_comma_is_decimal_where_semicolons_part_the_fields(read):
    assert read("item;score\na;1,234\n").numbers("score").tolist() == [1.234]


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([[0.5, 2], None, [1, -1]], pa.list_(pa.float32())),
        pa.array([[0.5, 2], [], [1, -1]], pa.large_list(pa.float64())),
        pa.array(["[0.5, 2]", "", "[ 1. -1.]"]),
    ],
)
def test_vectors_come_from_lists_or_text(tmp_path, cells):
    parquet.write_table(pa.table({"v": cells}), tmp_path / "v.parquet")
    vectors = read_table(TableFile(path=str(tmp_path / "v.parquet")), "factors").vectors("v")
    np.testing.assert_array_equal(vectors, [[0.5, 2], [np.nan, np.nan], [1, -1]])


@pytest.mark.parametrize("cell", ["[1]", "[1, nan]", "[1, ..., 2]"])
def test_a_bad_vector_is_named(cell):
    with pytest.raises(InputError, match="data row 3"):
        column_of(["[1, 2]", "[3, 4]", cell]).vectors("x")


@pytest.mark.parametrize(
    "what", ["rows in a table", "columns in a table", "characters in a cell", "numbers in a vector"]
)
def test_a_table_past_a_limit_is_refused(read, monkeypatch, what):
    monkeypatch.setitem(LIMITS, what, 1)
    with pytest.raises(InputError, match=what):
        table = read("item,v\nab,[1 2]\ncd,[3 4]\n")
        table.ids("item")
        table.vectors("v")


@pytest.mark.parametrize("options", [{"encoding": "utf-99"}, {"separator": ""}, {"separator": "\n"}])
def test_impossible_file_settings_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        TableFile(path="table.csv", **options)
