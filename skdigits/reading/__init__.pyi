from ._reader import NumberReader as NumberReader
from ._reading import Number as Number
from ._reading import Reading as Reading
