import csv
import io
import json
import zipfile
from datetime import date

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.state.errors import InputError
from evoke.tasks.data import load

PAIRS = [("Où est ma carte, s’il vous plaît ?", "007"), ('He said "no";\ntwice', "NA"), ("Fee of 5 €", "None")]
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]
GRID = [("text", "label"), *PAIRS]


def table(rows=GRID, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def pairs(dataset):
    return [(row.text, *row.answers) for row in dataset.rows]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(tmp_path / name, **options)

    return read


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def with_parts(book, changes):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as new:
        for name, part in ({name: old.read(name) for name in old.namelist()} | changes).items():
            new.writestr(name, part)
    return out.getvalue()


SAVED = {
    "plain.csv": table(),
    "semicolons.csv": table(delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "quoted.tsv": table(delimiter="\t", quoting=csv.QUOTE_ALL),
    "bom.csv": table().encode("utf-8-sig"),
    "unicode.txt": table(delimiter="\t").encode("utf-16"),
    "windows.csv": table(delimiter=";").encode("cp1252"),
    "crlf.csv": table(lineterminator="\n").replace("\n", "\r\n"),
    "cr.csv": table(lineterminator="\n").replace("\n", "\r"),
    "blank-rows.csv": table([[], *GRID[:2], [" "], *GRID[2:], ["", ""]]),
    "title.csv": "Tickets, March\n\n" + table(delimiter=";"),
    "metadata.csv": "Exported,2024-01-01\nDescription,all\n" + table(),
    "sep-line.csv": "sep=;\n" + table(delimiter=";"),
    "header.csv": table([(" Text ", "LABEL "), *PAIRS]),
    "joined.csv": table([*GRID[:2], GRID[0], *GRID[2:]]),
    "stray-columns.csv": table([("", *row, "", "") for row in GRID]),
    "pandas.csv": pd.DataFrame(RECORDS).to_csv(),
    "array.json": json.dumps(RECORDS, indent=2),
    "array.jsonl": json.dumps(RECORDS),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
    "lines.txt": "\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"name": "tickets", "examples": RECORDS}),
    "by-id.json": json.dumps(dict(enumerate(RECORDS))),
    "by-column.json": pd.DataFrame(RECORDS).to_json(),
    "book.xlsx": workbook(Notes=[["About"], ["Ask first"]], Data=[["Tickets"], [], *GRID]),
    "table.parquet": pd.DataFrame(RECORDS).astype({"label": "category"}).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_reads_the_same(read, name):
    dataset = read(SAVED[name], name)
    assert pairs(dataset) == PAIRS
    assert dataset.info.fingerprint == load(RECORDS).info.fingerprint


CELL = st.text('ab ,;|"\t\né€😀', min_size=1).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_what_a_spreadsheet_writes_comes_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(table([("text", "label"), *rows], delimiter=separator).encode())
    assert pairs(load(path)) == rows


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    dataset = read("Tickets\n\n" + table())
    assert [row.id for row in dataset.rows] == [4, 5, 6]
    assert dataset.notes == ["Took row 3 as the header, and skipped titles or repeats in row 1."]
    assert [row.id for row in read(SAVED["lines.json"], "a.jsonl").rows] == [1, 3, 5]


def test_a_tsv_without_quoting_keeps_its_quotes(read):
    rows = [('"It opens', "1"), ('and closes"', "0"), ('"whole"', "1")]
    assert pairs(read("sentence\tlabel\n" + "".join(f"{a}\t{b}\n" for a, b in rows), "dev.tsv")) == rows


def test_a_label_that_is_a_column_name_is_no_header(read):
    assert len(read("msg,kind\nhi,other\nwhy,question\nyo,other\n", inputs=["msg"]).rows) == 3


def test_one_column_keeps_its_commas(read):
    assert pairs(read('question\nWell, why?\n"So,\nhow?"\n', needs_answers=False)) == [("Well, why?",), ("So,\nhow?",)]


def test_utf8_full_of_symbols_is_still_utf8(read):
    text = "℃µm — ✅ @#$%^& € coding:cp1252"
    assert pairs(read("text,label\n" + f"{text},a\n" * 12))[0] == (text, "a")


def test_other_code_pages_need_their_name(read):
    content = ("text,label\n" + "Где моя новая карта,карта\n" * 20).encode("cp1251")
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert pairs(read(content, encoding="cp1251"))[0] == ("Где моя новая карта", "карта")


def test_spreadsheet_cells_become_text(read):
    book = workbook(Data=[GRID[0], ("a", 1), ("b", 0.1 + 0.2), ("c", date(2024, 1, 2)), ("d", 0), ("e", False)])
    assert [row.answers[0] for row in read(book, "a.xlsx").rows] == ["1", "0.3", "2024-01-02", "0", "false"]


def test_several_sheets_of_data_need_a_choice(read):
    book = workbook(Train=GRID, Test=GRID[:2])
    with pytest.raises(InputError, match=r"'Train', 'Test'.*--sheet"):
        read(book, "a.xlsx")
    assert pairs(read(book, "a.xlsx", sheet="test")) == PAIRS[:1]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("text,label\n", {}, "no rows"),
        ("text,label\na,x\nb, c,y\n", {}, "Row 3 has more fields"),
        ('text,label\na,x\n"b,y\nc,z\n', {}, "Row 3 has a stray or unclosed quote"),
        ("text,label,label\na,x,y\n", {"target": "label"}, "2 columns are named 'label'"),
        ('{"text": "a", "label": "x"}\n{"text": }', {}, "line 2"),
        ('{"text": "a", "label": "x", "label": "y"}', {}, "repeats"),
        pytest.param('{"text": ' + "[" * 100_000, {}, "cannot be read", id="nested"),
        ("text,label\na,x\n", {"encoding": "klingon"}, "no encoding 'klingon'"),
        (b"text,label\n\xe9,x\n", {"encoding": "utf8"}, "not utf8 text"),
        ("text,label\na,x\n".encode("utf-16-le"), {}, "--encoding"),
        (b"PK\x03\x04 cut short", {}, "as a workbook"),
        (b"PAR1 cut short", {}, "as Parquet"),
        pytest.param("text,label\n" + "a" * 1_000_001 + ",x\n", {}, "Row 2 has a field over", id="field"),
        pytest.param("text,label\n" + "," * 4_000_001, {}, "Line 2 is over", id="line"),
    ],
)
def test_bad_files_name_their_cause(read, content, options, message):
    with pytest.raises(InputError, match=message) as error:
        read(content, **options)
    assert "\n" not in str(error.value)


def test_missing_and_oversized_files(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load(tmp_path / "big.csv")
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(256_000_001)
    with pytest.raises(InputError, match="256,000,000 bytes"):
        load(tmp_path / "big.csv")


def test_small_files_that_unpack_hugely_are_refused(read, monkeypatch):
    def sheet(cells):
        return {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>"}

    book = workbook(Data=GRID)
    with pytest.raises(InputError, match="farthest value"):
        read(with_parts(book, sheet('<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>')), "far.xlsx")
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{'a' * 1_000_000}</t></si></sst>"}
    with pytest.raises(InputError, match="bytes unpacked"):
        read(with_parts(book, strings | sheet('<c t="s"><v>0</v></c>' * 300)), "shared.xlsx")
    monkeypatch.setattr("evoke.tasks.data.parquet.MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="bytes unpacked"):
        read(pd.DataFrame([{"text": "a" * 1000, "label": "x"}] * 200).to_parquet(), "repeats.parquet")
