"""Label files as spreadsheets and editors save them."""

import pytest
from footage_support import write_crowd

from kcf_ros.footage.crowd import open_crowd
from kcf_ros.footage.labels import read_labels


@pytest.mark.parametrize(
    "text",
    [
        "h,w,y,x\n40,30,21,11\n",
        "Y X  Height Width\n21 11 40  30\n",
        'x,y,w,h,Remarks\n11,21,30,40,"left, behind a tree"\n,,,,\n',
        "note;x;y;w;h;more\nall good;11;21;30;40\n",
        "sep=;\nx;y;w;h\n11;21;30;40\n",
    ],
)
def test_a_header_says_which_column_is_which(tmp_path, text):
    (path := tmp_path / "groundtruth.csv").write_text(text)
    assert read_labels(path).tolist() == [[10, 20, 30, 40]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,x,y,w,h\n7,11,21,30,40\n", ":2: the values in column 'frame' would go unread"),
        ("x,y,w,h,hidden\n11,21,30,40,TRUE\n", "column 'hidden' would go unread"),
        ("x,y,w,h,note\n1,011,21,30,40\n", "column 'note' would go unread"),
        ("y,x,w,h\n1,011,21,30,40\n", "the header's 4 values, found 5"),
    ],
)
def test_a_column_that_may_matter_is_not_ignored(tmp_path, text, cause):
    (path := tmp_path / "groundtruth.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_labels(path)


def test_a_thousands_separator_does_not_shift_a_crowd_s_row(tmp_path):
    write_crowd(tmp_path, 2)
    (tmp_path / "gt/gt.txt").write_text("1,1,101,81,48,56,1,1,1\n1,2,1,250,20,48,56,1,1,1\n")
    with pytest.raises(ValueError, match=":2: other rows have 9 values, and this has 10"):
        open_crowd(tmp_path)


@pytest.mark.parametrize("rate", ["12  # measured", '"12"', "12 ; measured"])
def test_seqinfo_may_have_comments_and_quotes(tmp_path, rate):
    write_crowd(tmp_path, 2)
    (tmp_path / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={rate}\n")
    assert open_crowd(tmp_path).footage.rate == 12
