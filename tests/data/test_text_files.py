import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pycc_widgets.data import Recording, read, read_bytes
from pycc_widgets.errors import DataError

NAN = np.nan
TABLE = [[0, 1.5], [0.5, -2.25], [1, 1300]]
ROWS = "0,1.5\n0.5,-2.25\n1,1300\n"


def parse(text, **options):
    return read_bytes(text.encode(), "run.csv", **options)


def same(frame, expected):
    np.testing.assert_array_equal(frame.to_numpy(), np.array(expected, float), strict=True)


SPELLINGS = {
    "plain": "t,x\n" + ROWS,
    "windows": "\ufefft,x\r\n0,1.5\r\n0.5,-2.25\r\n1,1300",
    "old mac": "t,x\r0,1.5\r0.5,-2.25\r1,1300\r",
    "semicolons": "t;x\n0;1,5\n0,5;-2,25\n1;1300\n",
    "tabs": "t\tx\n0\t1,5\n0,5\t-2,25\n1\t1,3E3\n",
    "bars": "t | x\n0 | 1.5\n0.5 | -2.25\n1 | 1300\n",
    "spaces": "A title in five words\n  t      x\n  0    1.5\n0.5  -2.25\n  1   1300\n",
    "spaces and commas": "t x\n0 1,5\n0,5 -2,25\n1 1300\n",
    "padded commas": "t,\tx\n0,\t1.5\n0.5,\t-2.25\n1,\t1300\n",
    "quoted": '"t","x"\n"0","1,5"\n"0,5","-2,25"\n"1","1300"\n',
    "grouped": 't,x\n0,1.5\n0.5,-2.25\n1,"1,300"\n',
    "grouped by points": "t;x\n0;1,5\n0,5;-2,25\n1;1.300\n",
    "typeset": "t;x\n0;1,5\n0,5;−2,25\n1;1\xa0300\n",
    "fortran": "t x\n0.0D0 1.5D0\n5.0D-1 -2.25D0\n1.0D0 1.3D3\n",
    "title": "Pendulum, run 3, Monday\n\nt,x\n" + ROWS,
    "settings": "Rate,100\nOperator,Ann\nDate,2024-01-05\nt,x\n" + ROWS,
    "counts above": "3,2\nt,x\n" + ROWS,
    "comments": "# made by Ann, Monday\nt,x\n# note, well\n0,1.5\n# paused, 3, 4\n0.5,-2.25\n1,1300\n",
    "commented header": "# made by Ann\n# t x\n0 1.5\n0.5 -2.25\n1 1300\n",
    "header with another separator": "# t x\n" + ROWS,
    "markdown": "| t | x |\n|---|---|\n| 0 | 1.5 |\n| 0.5 | -2.25 |\n| 1 | 1300 |\n",
    "identifiers": "t,x,id\n0,1.5,1-2-3\n0.5,-2.25,1-2-4\n1,1300,1-2-5\n",
    "group names": "Clock,Sensor\nt,x\n" + ROWS,
    "no units": "t,x\n-,-\n" + ROWS,
    "empty rows": "t,x\n\n0,1.5\n,\n  \n0.5,-2.25\n1,1300\n,\n\n",
    "trailing separators": "t,x,\n0,1.5,\n0.5,-2.25,\n1,1300,\n",
    "footer": "t,x\n" + ROWS + "Total,1299.25\nEnd of file\n",
    "repeated header": "t,x\n0,1.5\nt,x\n0.5,-2.25\n1,1300\n",
    "text column": 't,x,note\n0,1.5,"a, b"\n0.5,-2.25,"two\nlines"\n1,1300,run 3\n',
    "side remark": "t,x,,\n0,1.5,,mean\n0.5,-2.25,,433\n1,1300,,\n",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_the_same_table(name):
    frame = parse(SPELLINGS[name])
    assert list(frame) == ["t", "x"]
    same(frame, TABLE)


@pytest.mark.parametrize(
    "text",
    [
        "t (s),x (µm)\n" + ROWS,
        "t,x\ns,µm\n" + ROWS,
        "t,x\n[s],[µm]\n\n" + ROWS,
        "Time,Position\nt,x\ns,µm\nsampled,averaged\n" + ROWS,
        "t,x\n#s,µm\n" + ROWS,
        "t (s) x (µm)\n0 1.5\n0.5 -2.25\n1 1300\n",
        "t,x\n0 s,1.5 µm\n0.5 s,-2.25 µm\n1 s,1300 µm\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_units_join_the_names(text, encoding):
    frame = read_bytes(text.encode(encoding), "run.txt")
    assert list(frame) == ["t (s)", "x (µm)"]
    same(frame, TABLE)


@pytest.mark.parametrize(
    ("header", "labels"),
    [
        ("", ["column 1", "column 2"]),
        ("A title\n", ["column 1", "column 2"]),
        (",x\n", ["column 1", "x"]),
        ("t,Na\n", ["t", "Na"]),
        ("t,1\n", ["t", "1"]),
        ("x,x\n", ["x #1", "x #2"]),
        ("Operator,Ann\nt,s\n", ["t", "s"]),
        ("t,x\ns,furlongs\n", ["t (s)", "x (furlongs)"]),
        ("t,x\ns,1\n", ["t (s)", "x"]),
    ],
)
def test_labels(header, labels):
    frame = parse(header + ROWS)
    assert list(frame) == labels
    same(frame, TABLE)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\nNaN,nan\n1,\n#N/A,2\n3,n/a\n4,5\n", [[NAN, NAN], [1, NAN], [NAN, 2], [3, NAN], [4, 5]]),
        ("NaN,NaN\n1.5,2\n3,4\n", [[NAN, NAN], [1.5, 2], [3, 4]]),
        ("a,b,c\n1,2,3\n4,5\n6\n7\n8\n", [[1, 2, 3], [4, 5, NAN], *[[n, NAN, NAN] for n in (6, 7, 8)]]),
        ("a,b\n1,\n2,\n3,\n,9\n", [[1, NAN], [2, NAN], [3, NAN], [NAN, 9]]),
        ("a,b\n1,inf\n2,-Inf\n", [[1, np.inf], [2, -np.inf]]),
        ("x\n1,5\n2,25\n", [[1.5], [2.25]]),
        ("t,x\n1,5\n2,250\n", [[1, 5], [2, 250]]),
        ("t,x\n# whole numbers\n1,5\n2,7\n\x1a", [[1, 5], [2, 7]]),
        ("x\n1.5\n2\n", [[1.5], [2]]),
        ("a;b\n0,5;1,234\n1;2,345\n", [[0.5, 1.234], [1, 2.345]]),
        ("a,b\n1,1.234\n2,2.345\n", [[1, 1.234], [2, 2.345]]),
        ("Gain,2,,0,5.5\nMode,DC,,1,6\n,,,2,7\n,,,3,8\n", [[0, 5.5], [1, 6], [2, 7], [3, 8]]),
    ],
)
def test_values(text, expected):
    same(parse(text), expected)


@pytest.mark.parametrize(
    ("stamps", "seconds"),
    [
        (["23:59:59.5", "00:00:00", "00:00:01.25"], [0, 0.5, 1.75]),
        (["11:59:59 AM", "12:00:00 PM", "1:00:00 PM"], [0, 1, 3601]),
        (["59:58.5", "59:59.5", "1:00:00.5"], [0, 1, 2]),
        (["2024-03-31T00:59:59Z", "2024-03-31T03:00:00+02:00", "2024-03-31T01:00:00.5Z"], [0, 1, 1.5]),
        (["31.12.2023 23:59:59,5", "01.01.2024 00:00:00", "01.01.2024 00:01"], [0, 0.5, 60.5]),
        (["0 days 00:00:01", "0 days 00:00:02.500000", "1 days 00:00:01"], [0, 1.5, 86400]),
        (["1/12/2024", "1/13/2024", "2/1/2024"], [0, 86400, 20 * 86400]),
        (["01/02/2024 10:00", "01/02/2024 10:01", "01/02/2024 11:00"], [0, 60, 3600]),
        (["28 Feb 2024", "29 Feb 2024", "1 Mar 2024"], [0, 86400, 172800]),
    ],
)
def test_dates_and_clocks_become_time(stamps, seconds):
    recording = Recording(parse("when;x\n" + "".join(f"{stamp};1\n" for stamp in stamps)))
    assert (recording.times.tolist(), recording.time_unit) == (seconds, "s")


@pytest.mark.parametrize("header", ["Date,Time,x", "Date Time x", "Time x"])
def test_a_date_and_a_clock_are_one_time(header):
    rows = "2024-01-05 10:00:00 1\n2024-01-07 10:00:01 2\n"
    recording = Recording(parse(f"{header}\n{rows.replace(' ', ',') if ',' in header else rows}"))
    assert (recording.times.tolist(), recording.values("x").tolist()) == ([0, 172801], [1, 2])


@pytest.mark.parametrize(
    ("text", "message", "options", "expected"),
    [
        ("a;b\n1;1,234\n2;2,345\n", "decimal=", {"decimal": ","}, [[1, 1.234], [2, 2.345]]),
        ("a;b\n1;1,234\n2;2,345\n", "Line 2", {"decimal": "."}, [[1, 1234], [2, 2345]]),
        ("a;b\n0,5;1.234\n2;2.345\n", "decimal=", {"decimal": ","}, [[0.5, 1234], [2, 2345]]),
        ("1,5\n2,25\n", "separator=", {"separator": ","}, [[1, 5], [2, 25]]),
        ("1,5\n2,25\n", "separator=", {"separator": ";"}, [[1.5], [2.25]]),
        ("a,b\n1,OVER\n2,3\n", r"Line 2 .*missing=\['OVER'\]", {"missing": ["OVER"]}, [[1, NAN], [2, 3]]),
        ("a,b\n1,2\nERR,ERR\n3,4\n", "missing=", {"missing": ["ERR"]}, [[1, 2], [NAN, NAN], [3, 4]]),
        ("a,b\n1,2\n3,4\n5,OVER\n", "Line 4", {"lines": (1, 3)}, [[1, 2], [3, 4]]),
        ("a,b\n1,2\n3,4\nc,d\n5,6\n", r"lines=\(4, None\)", {"lines": (4, None)}, [[5, 6]]),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has more values", {"lines": (1, 2)}, [[1, 2]]),
        ("a,b\n0,5,1,5\n1,5,2,5\n", "decimal mark", {"lines": (2, None)}, [[0, 5, 1, 5], [1, 5, 2, 5]]),
        ("a b\n1 2\n3\n4 5\n", "Line 3 does not have", {"lines": (1, 2)}, [[1, 2]]),
        ("t,x\n12:30,1\n12:31,2\n", "time_format=", {"time_format": "%H:%M"}, [[0, 1], [60, 2]]),
        ("t,x\n1/2/24,1\n1/3/24,2\n", "time_format=", {"time_format": "%m/%d/%y"}, [[0, 1], [86400, 2]]),
    ],
)
def test_the_message_names_the_option_that_settles_it(text, message, options, expected):
    with pytest.raises(DataError, match=message):
        parse(text)
    same(parse(text, **options), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("t,x\n", "No table of numbers"),
        ("t,x\n0,1 mV\n1,2 V\n", "'2 V'"),
        ('t,x,note\n0,1,"\n1,2,ok\n2,3,"\n3,4,ok\n', "quotation mark in line 2"),
        ("t,x\n2024-01-31,1\n2024-02-31,2\n", "Line 3"),
        ("1.5," * 1200, "limit is 1,000"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(DataError, match=message):
        parse(text)


@pytest.mark.parametrize(
    "options", [{"decimal": ";"}, {"separator": ""}, {"lines": 3}, {"missing": "x"}, {"sep": ","}]
)
def test_bad_options(options):
    with pytest.raises(DataError, match=f"{min(options)}="):
        parse(ROWS, **options)


def test_what_is_left_out_is_noted():
    frame = parse("t,x,note\n0,1,a\npaused\n\n1,2,b\nTotal,3,\n")
    assert Recording(frame).notes == (
        "Lines that are not rows of the table were left out: 3, 6.",
        "Columns of text were left out: note.",
        "Empty lines between the rows were left out: 4.",
    )


def test_a_number_can_stand_for_a_blank():
    same(parse("a,b\n1,-999.00\n2,3\n", missing=[-999]), [[1, NAN], [2, 3]])


def test_other_encodings_can_be_named():
    assert list(read_bytes("t,угол\n0,1.5\n".encode("cp1251"), "a.csv", encoding="cp1251")) == ["t", "угол"]


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(DataError, match="folder"):
        read(tmp_path)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(300_000_000)
    with pytest.raises(DataError, match="limit is 200 MB"):
        read(tmp_path / "huge.csv")


@given(
    rows=st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 3), min_size=1, max_size=8),
    dialect=st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", "."), (" ", ",")]),
    title=st.sampled_from(["", "Run 7, 2024\n\n", "# a comment\n", "Gain: 2.5\n"]),
)
def test_any_numbers_come_back_exactly(rows, dialect, title):
    table = pd.DataFrame([(0.5, 0.5, 0.5), *rows], columns=["a", "b", "c"])
    frame = parse(title + table.to_csv(sep=dialect[0], decimal=dialect[1], index=False))
    pd.testing.assert_frame_equal(frame, table, check_exact=True)


@given(st.text(alphabet='0123456789,.;\t\n\n -e:/"#tx', max_size=60))
def test_any_text_gives_a_table_or_a_reason(text):
    try:
        frame = parse(text)
    except DataError as error:
        assert "as a .csv file" not in str(error) or '"' in text
    else:
        assert (frame.dtypes == "float64").all()
        assert len(frame)


DAY = 86_400


def one_column(label, cells, separator=";", **options):
    rows = [f"{label}{separator}n", *(f"{cell}{separator}{row}" for row, cell in enumerate(cells.split("|")))]
    return parse("\n".join(rows), **options)


@pytest.mark.parametrize(
    ("label", "cells", "expected", "note"),
    [
        ("R", "470|1k|2.2k|1.5M", [470, 1e3, 2.2e3, 1.5e6], "SI prefixes"),
        ("I (A)", "900n|1.5u|2m", [9e-7, 1.5e-6, 2e-3], "SI prefixes"),
        ("x", "12m|15m", [12, 15], 'suffixes="prefix"'),
        ("pump", "True|FALSE||true", [1, 0, NAN, 1], "1 for true"),
        ("valve", "off|ON", [0, 1], "1 for true"),
        ("x", "1|-|#DIV/0!|NaN", [1, NAN, NAN, NAN], "-, #DIV/0! are blanks (lines 3 to 4)"),
        ("cases", "730|1.460|2.100.000", [730, 1460, 2.1e6], ""),
        ("Date", "20240228|20240229|20240301", [0, DAY, 2 * DAY], 'time_format="number"'),
        ("time", "202312312359|202401010001", [0, 120], "read as dates"),
        ("month", "202312|202401|202402", [0, 31 * DAY, 62 * DAY], "read as dates"),
        ("month", "Dec 2023|Jan 2024", [0, 31 * DAY], "from Dec 2023"),
        ("id", "20240228|20240301", [20240228, 20240301], 'time_format="%Y%m%d"'),
        ("time (ms)", "20240228|20240301", [20240228, 20240301], ""),
        ("time", "0|15|30|45|60|120", [0, 15, 30, 45, 60, 120], ""),
        ("time", "59:40.0|59:50.0|00:00.0|00:10.0", [0, 10, 20, 30], "pass the hour (line 4)"),
        ("time", "00:00.0|20:00.0|20:00.5|20:01.0|00:00.0", [0, 1200, 1200.5, 1201, 0], ""),
        ("time", "12:58:00|12:59:00|01:00:00", [0, 60, 120], "pass 12:59"),
        ("time", "1:00:00|4:00:00|12:00:00|1:00:00", [0, 10_800, 39_600, 0], ""),
        ("time", "00:00:02|00:00:01|00:00:00|23:59:59", [3, 2, 1, 0], "midnight"),
    ],
)
def test_ordinary_columns_give_their_true_numbers(label, cells, expected, note):
    frame = one_column(label, cells)
    np.testing.assert_allclose(frame.iloc[:, 0], expected, rtol=1e-15)
    assert note in " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    ("label", "cells", "separator", "options", "expected"),
    [
        ("cases", "730|1.463", "\t", {"decimal": ","}, [730, 1463]),
        ("cases", "4|1.460", ",", {"decimal": ","}, [4, 1460]),
        ("cases", "1.463|2.120", ";", {"decimal": "."}, [1.463, 2.12]),
        ("x", "750m|1.2", ",", {"suffixes": "prefix"}, [0.75, 1.2]),
        ("x", "1.2|750m", ",", {"suffixes": "unit"}, [1.2, 750]),
        ("U (V)", "750m|800m", ",", {"suffixes": "prefix"}, [0.75, 0.8]),
        ("U", "750 mV|1.2 V", ",", {"suffixes": "prefix"}, [0.75, 1.2]),
        ("share", "5%|6", ",", {"suffixes": "unit"}, [5, 6]),
        ("time", "930|945|1000|1015", ",", {"time_format": "%H%M"}, [0, 900, 1800, 2700]),
        ("time", "930|945|1000|1015", ",", {"time_format": "number"}, [930, 945, 1000, 1015]),
        ("time", "95958|95959|100000", ",", {"time_format": "%H%M%S"}, [0, 1, 2]),
        ("date", "23-03-05|23-03-06", ",", {"time_format": "%y-%m-%d"}, [0, DAY]),
    ],
)
def test_doubtful_columns_are_refused_until_an_option_settles_them(
    label, cells, separator, options, expected
):
    with pytest.raises(DataError, match=f"{min(options)}="):
        one_column(label, cells, separator)
    np.testing.assert_allclose(
        one_column(label, cells, separator, **options).iloc[:, 0], expected, rtol=1e-15
    )


def test_conversions_of_time_can_be_turned_off():
    assert one_column("date", "20240228|20240301", time_format="number")["date"][1] == 20240301
    elapsed = one_column("t", "0:30:00|23:30:00|0:30:00", time_format="elapsed")
    assert elapsed["t (s)"].tolist() == [1800, 84_600, 1800]


def test_a_date_in_digits_is_joined_to_its_clock():
    frame = parse("date,time,x\n20240131,10:00:00,1\n20240202,10:00:01,2\n")
    same(frame, [[0, 1], [2 * DAY + 1, 2]])


def test_the_unit_in_the_cells_overrules_the_header():
    assert list(parse("t,U (V)\n0,5 mV\n1,6 mV\n")) == ["t", "U (mV)"]


def test_a_stated_decimal_mark_never_reads_one_column_in_two_ways():
    with pytest.raises(DataError, match="Leave decimal= out"):
        one_column("x", "2.5|2.125", decimal=",")


def test_a_column_left_out_as_text_does_not_pass_for_a_constant():
    run = Recording(parse("t,x,c (mg/L)\n0,1,<0.1\n1,2,<0.1\n2,3,0.4\n"))
    for each in (run.crop(0, 1), Recording.from_parts(*run.parts())):
        with pytest.raises(DataError, match=r"Line 2 has '<0\.1'.*missing="):
            each.column("c")
    assert (run.column("k"), run.compute("c", "2*x").column("c")) == (None, "c")


@pytest.mark.parametrize("separator", ",;\t|")
def test_spaces_between_thousands_separate_no_columns(separator):
    table = parse("t,x\n0,2 400\n1,31 050\n2,118 000\n".replace(",", separator))
    assert list(table) == ["t", "x"]
    same(table, [[0, 2400], [1, 31050], [2, 118000]])


@pytest.mark.parametrize("header", ["", "t x\n"])
def test_spaces_still_separate_columns_with_decimal_commas(header):
    same(parse(header + "0,5 400\n1,5 350\n2,5 118\n"), [[0.5, 400], [1.5, 350], [2.5, 118]])


def timed(label, stamps, **options):
    return parse(
        f"{label},n\n" + "".join(f"{stamp},{row}.5\n" for row, stamp in enumerate(stamps.split())), **options
    )


@pytest.mark.parametrize(
    ("label", "stamps", "form", "steps"),
    [
        ("date", "27.01 28.01 30.01", "%d.%m", [86400, 172800]),
        ("day", "29.03 30.03 31.03 01.04 02.04", "%d.%m", [86400] * 4),
        ("time", "9.30 9.40 9.50 10.00 10.10", "%H.%M", [600] * 4),
        ("date", "2020.10 2020.11 2020.12 2021.01 2021.02", "%Y.%m", [86400 * n for n in (31, 30, 31, 31)]),
    ],
)
def test_a_clock_or_calendar_written_with_a_point_is_not_taken_for_a_number(label, stamps, form, steps):
    with pytest.raises(DataError, match=f'time_format="{form}"'):
        timed(label, stamps)
    assert list(np.diff(timed(label, stamps, time_format=form).iloc[:, 0])) == steps
    assert list(timed(label, stamps, time_format="number")[label]) == list(map(float, stamps.split()))


@pytest.mark.parametrize(
    "stamps", ["0.25 0.50 1.00 2.00 4.00", "1.01 1.02 1.03 1.04 1.05", "1.05 2.05 3.05 4.05 5.05"]
)
def test_times_with_two_decimals_stay_numbers(stamps):
    assert list(timed("time", stamps)["time"]) == list(map(float, stamps.split()))


def test_weeks_and_seasons_keep_their_steps():
    for stamps in ("202052 202053 202101", "2019-01 2019-02 2019-03"):
        assert list(timed("week", stamps)["week (s)"]) == [0, 604800, 1209600]
    with pytest.raises(DataError, match=r"201453.*no ISO week"):
        timed("week", "201452 201453 201501")
    assert list(timed("year", "1999-00 2000-01 2001-02")["year"]) == [1999, 2000, 2001]


def test_a_code_for_a_blank_is_named_unless_it_is_among_the_values():
    text = "t,q,n\n0,4100.5,97\n1,-999,99\n2,-999,104\n3,3.5,120\n"
    (note,) = parse(text).attrs["notes"]
    assert "rows 1 to 2" in note and "missing=[-999]" in note
    assert not parse(text, missing=[-999]).attrs["notes"]


@pytest.mark.parametrize("separator", ", |")
def test_a_lone_point_before_three_digits_is_named(separator):
    (note,) = parse("t,n\n0,1.250\n1,2.300\n".replace(",", separator)).attrs["notes"]
    assert 'decimal=","' in note


def test_a_flagged_last_sample_is_no_footer():
    with pytest.raises(DataError, match=r"Line 5 has '24\*'"):
        timed("t", "0 1 2 24*")
