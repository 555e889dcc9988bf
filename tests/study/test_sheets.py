import csv
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.export.tables import write_csv
from study.errors import UserError
from study.sheets import csv_text, read_sheet, safe_cell


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "people.csv"

    def rows(content, encoding="utf-8"):
        path.write_bytes(content.encode(encoding))
        sheet = read_sheet(path, ["name", "rt_ms"], ["note"], max_bytes=10_000)
        return [(row.text("name"), row.decimal("rt_ms")) for row in sheet]

    return rows


@pytest.mark.parametrize(
    "content",
    [
        "name,rt_ms\nzoé,-1.5\nbo,1200\n",
        "\ufeffname,rt_ms\r\nzoé,-1.5\r\nbo,1200",
        "name,rt_ms\rzoe\u0301,−1.5\rbo,1.2E+03\r",
        "name;rt_ms\nzoé;-1,5\nbo;1.200\n",
        "name;rt_ms\nzoé;-1,5\nbo;1\u00a0200,0\n",
        'name,rt_ms\nzoé,"-1,5"\nbo,1200\n',
        'name,rt_ms\nzoé,-1.5\nbo,"1,200"\n',
        "RT (ms)\tage\tNAME \n-1.5\t3\t zoé \n1200\t\tbo\n",
        "Pilot, day 2; lab B\n\nname,rt_ms,\nzoé,-1.5,\n   \nbo,1200,\n,,\n",
        'sep=;\n"name"; "rt_ms"\n"zoé"; "-1.5"\nbo; 1200\n',
        ",name,rt_ms\n0,zoé,-1.5\n1,bo,1200\n",
    ],
)
def test_files_as_people_save_them_read_alike(read, content):
    assert read(content) == [("zoé", -1.5), ("bo", 1200)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a|b\n1|2\n", "no header row naming the columns name, rt_ms"),
        ("Title\nname,rt\nbo,1\n", "row 2: the header has no column rt_ms"),
        ("name,rt_ms,RT ms\nbo,1,2\n", "two columns are named rt_ms"),
        ("Title\n\nname,rt_ms\n\nbo,fast\n", "row 5, column rt_ms: 'fast' is not a number"),
        ("name,rt_ms\nbo,1e999\n", "is not a number"),
        ("name,rt_ms\nbo,1_0\n", "is not a number"),
        ("name;rt_ms\nbo;1.234\n", "could mean 1.234 or 1234"),
        ('name,rt_ms\nbo,"1,234"\n', "could mean 1.234 or 1234"),
        ("name;rt_ms\nal;1,5\ncy;2.5\nbo;1,234\n", "row 4, column rt_ms: '1,234' could mean"),
        ("name,rt_ms,note\nbo,1,5,\n", "row 2: the header has 3 cells, and this row 4"),
        ("name,rt_ms\nal,1\nbo", "row 3: .* and this row 1"),
        ('name,rt_ms\nal,1\n"bo,2\ncy,3\n', "row 3: .* stray quotation mark"),
        ("name,rt_ms\n" + "bo,1\n" * 3000, "over the limit"),
    ],
)
def test_what_cannot_be_read_for_sure_names_its_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_another_encoding_is_refused_with_the_remedy(read):
    with pytest.raises(UserError, match="CSV UTF-8"):
        read("name,rt_ms\nzoé,1\n", "utf-16")


def test_a_plain_file_with_three_decimals_is_not_ambiguous(read):
    assert read("name,rt_ms\nbo,1.414\nal,NA\n") == [("bo", 1.414), ("al", None)]


@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(".,"))
def test_any_number_reads_back_under_either_mark(read, value, mark):
    content = f"name;rt_ms\nal;0.5\nbo;{value!r}\n".replace(".", mark)
    assert read(content) == [("al", 0.5), ("bo", value)]


@given(st.text('ab1,;."\t\n -', max_size=30))
def test_no_content_crashes_the_reader(read, junk):
    try:
        assert len(read(f"name,rt_ms\n{junk}")) <= junk.count("\n") + 1
    except UserError as error:
        assert "row" in str(error)


@given(st.text('=+-@;\t\n "a', max_size=12), st.sampled_from(",;\t"))
def test_no_safe_cell_starts_a_formula_under_any_separator(text, separator):
    file = io.StringIO()
    csv.writer(file).writerow(["p1", safe_cell(text)])
    file.seek(0)
    cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)
    assert safe_cell(text).replace("'", "") == text


def test_a_guarded_cell_reads_back_as_it_was(read):
    assert safe_cell("left-right, 2+2") == "left-right, 2+2"
    assert read(f"name,rt_ms\n{safe_cell('=1+1')},1\n") == [("=1+1", 1)]


@pytest.mark.parametrize("reply", ["one\rtwo", "one\r\ntwo", "one\ntwo", "one\r", "one\r\n"])
def test_a_line_break_of_any_kind_stays_in_its_cell(tmp_path, reply):
    table = pd.DataFrame({"id": [1, 2], "reply": [reply, "plain"]})
    write_csv(table, path := tmp_path / "replies.csv")
    pd.testing.assert_frame_equal(pd.read_csv(path), table)
    assert path.read_bytes().endswith(b'"\n2,plain\n')
    assert csv_text([table.columns, *table.values]).encode() == path.read_bytes()
