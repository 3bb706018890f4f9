"""Which form a file has, going by its contents, and the reader of each."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skdigits.datasets._arff import read_arff
from skdigits.datasets._arrays import read_mat, read_npy, read_npz
from skdigits.datasets._dataset import Dataset
from skdigits.datasets._idx import is_idx, read_idx
from skdigits.datasets._libsvm import read_libsvm
from skdigits.datasets._parquet import read_parquet
from skdigits.datasets._request import Request
from skdigits.datasets._sources import File, list_archive
from skdigits.datasets._table import Table
from skdigits.datasets._tables import parse_table, text_lines
from skdigits.datasets._workbooks import read_workbook

Contents = Table | Dataset | np.ndarray

#: The endings of the files that are looked into, in a folder or an archive.
ENDINGS = re.compile(
    r"(\.(csv|tsv|txt|dat|data|np[yz]|idx\d?|parquet|pq|mat|arff|libsvm|svm|svmlight|"
    r"xlsx|xlsm|ods|t|tra|tes|train|test|scale|tar|tgz)|ubyte|\.zip)(\.(gz|bz2|xz|zip))?$"
    r"|^[^.]*\.(gz|bz2|xz)$",
    re.IGNORECASE,
)
#: The endings of data in the forms that are not read.
UNREAD_ENDINGS = re.compile(
    r"\.(h5|hdf5|pkl|pickle|feather|arrow|xls|7z|rar|zst|jsonl|pt)$", re.IGNORECASE
)
_HEAD = 2**16


class _Look(NamedTuple):
    """A file's first bytes and, if it is an archive, the names of its members."""

    head: bytes
    members: list[str]

    def starts(self, pattern: bytes) -> bool:
        return bool(re.match(pattern, self.head, re.DOTALL))

    def has(self, ending: str) -> bool:
        return any(name.endswith(ending) for name in self.members)


class Form(NamedTuple):
    """How to know a form, and how to read it."""

    matches: Callable[[_Look], bool]
    read: Callable[[File, Request], Contents]


def _read_text(file: File, request: Request) -> Table:
    with file.open() as stream:
        return parse_table(file, text_lines(file, stream), request.of_labels)


def _refused(what: str, advice: str) -> Callable[..., Contents]:
    def refuse(file: File, *_: object) -> Contents:
        raise ValueError(f"{file} is {what}, which skdigits does not read. {advice}")

    return refuse


def _starting(pattern: bytes) -> Callable[[_Look], bool]:
    return lambda look: look.starts(pattern)


_RESAVE = "Save its arrays with numpy.savez, as x and y."
_UNPACK = "Unpack it first."
_UNREAD = {
    rb"MATLAB 7\.3": ("a MATLAB 7.3 file", "Save it with the option -v7."),
    rb"\x89HDF": ("an HDF5 file", _RESAVE),
    rb"\x80[\x02-\x05]|\(\(?c\w+\.": ("a pickle, whose loading can run code", _RESAVE),
    rb"\xd0\xcf\x11\xe0": ("an old Excel or Office file", "Save it as .xlsx."),
    rb"\xff\xfe|\xfe\xff": ("UTF-16 text, not UTF-8", "Save it as 'CSV UTF-8'."),
    rb"7z\xbc\xaf": ("a 7-Zip archive", _UNPACK),
    rb"Rar!": ("a RAR archive", _UNPACK),
    rb"\x28\xb5\x2f\xfd": ("a Zstandard file", _UNPACK),
    rb"ARROW1|FEA1|\xff{4}": ("an Arrow or Feather file", "Save it as Parquet."),
    rb"SQLite format": ("an SQLite database", "Export the table as CSV."),
    rb"RD[AX]\d\n|X\n\0\0": ("an R data file", "Save it with write.csv."),
    rb"%PDF|\x89PNG|\xff\xd8\xff": (
        "a picture without a picture's ending",
        "Rename it.",
    ),
    rb"version https://git-lfs": ("a Git LFS pointer", "Get the data: git lfs pull."),
    rb"(?i)\s*<(!doctype|html|\?xml)": ("a web page or XML", "Download the raw file."),
    rb'\s*(\{\s*"|\[\s*[\[{\d])': ("JSON", "Save it as CSV."),
}
# What may stand above an ARFF header or a LIBSVM row: a byte-order mark and comments.
_COMMENTS = rb"(\xef\xbb\xbf)?(\s|[%#][^\n]*+\n)*+"
# Version 4 has no signature. It starts with five integers, in either byte order: a
# matrix's type, rows and columns, whether it is complex, and the length of its name.
_MATLAB_4 = (
    rb"([\0-\x34]\0{3}.{8}[\0\1]\0{3}.\0{3}|\0\0[\3\4].{9}\0{3}[\0\1]\0{3}.)[A-Za-z]"
)

ARCHIVE = Form(
    lambda look: bool(look.members), _refused("an archive inside archives", _UNPACK)
)
TEXT = Form(lambda _: True, _read_text)
#: The first that matches is a file's form.
_FORMS = [
    Form(lambda look: is_idx(look.head), lambda file, *_: read_idx(file)),
    Form(_starting(rb"\x93NUMPY"), lambda file, *_: read_npy(file)),
    Form(_starting(rb"PAR1"), read_parquet),
    Form(_starting(rb"MATLAB 5|" + _MATLAB_4), read_mat),
    Form(_starting(b"(?i)" + _COMMENTS + b"@relation"), lambda f, *_: read_arff(f)),
    Form(
        _starting(_COMMENTS + rb"([-+.\d]+\s+)+(qid:)?\d+:[-+.\de]+[ \t]+\d+:"),
        lambda file, *_: read_libsvm(file),
    ),
    Form(
        lambda look: look.has("xl/workbook.xml") or look.has("mimetype"), read_workbook
    ),
    Form(lambda look: look.has("/data.pkl"), _refused("a PyTorch file", _RESAVE)),
    Form(
        lambda look: (
            bool(look.members) and all(n.endswith(".npy") for n in look.members)
        ),
        read_npz,
    ),
    ARCHIVE,
    *(Form(_starting(start), _refused(*said)) for start, said in _UNREAD.items()),
    TEXT,
]


def form_of(file: File) -> Form:
    """Tell a file's form."""
    head = file.head(_HEAD)
    # A tar archive's members never make it another form, and listing them is slow.
    members = ["a member"] if head[257:262] == b"ustar" else []
    if head.startswith(b"PK\3\4"):
        with list_archive(file) as files:
            members = [str(member.path) for member in files]
    return next(form for form in _FORMS if form.matches(_Look(head, members)))
