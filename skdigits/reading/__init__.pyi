from ._reader import NumberReader as NumberReader
from ._reading import Number as Number
from ._reading import Reading as Reading
from ._spreadsheets import write_tables as write_tables
from ._table import Table as Table
