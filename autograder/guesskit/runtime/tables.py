"""NumPy's and pandas' values as plain data. Neither is imported until one of its values comes."""

import base64
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

_MOST_BYTES = 20_000_000


class TooLarge(Exception):
    pass


def encode(value: Any, as_itself: bool, inner: Callable[[Any], Any]) -> Any:
    """`...` if it is none of their kinds of data. `inner` encodes a part."""
    numpy, pandas = sys.modules["numpy"], sys.modules.get("pandas")
    if isinstance(value, numpy.generic) or (isinstance(value, numpy.ndarray) and not as_itself):
        plain = value.tolist()
        return inner(float(plain) if isinstance(plain, numpy.generic) else plain)
    if isinstance(value, numpy.ndarray):
        return _array(numpy.asarray(value), inner)
    if isinstance(value, numpy.dtype):
        return {"dtype": value.str}
    if not (pandas and as_itself):
        return ...
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Index):
        return {"index": [inner(list(value.names)), _column(value, inner)]}
    if isinstance(value, pandas.Series):
        return {"series": [inner(value.name), inner(value.index), _column(value, inner)]}
    if isinstance(value, pandas.DataFrame):
        columns = [_column(column, inner) for _, column in value.items()]
        return {"frame": [inner(value.columns), inner(value.index), columns]}
    return str(value) if isinstance(value, pandas.api.extensions.ExtensionDtype) else ...


def _array(array: Any, inner: Callable[[Any], Any]) -> Any:
    if array.dtype.hasobject:
        return {"objects": [list(array.shape), inner(array.ravel().tolist())]}
    if array.nbytes > _MOST_BYTES:
        raise TooLarge
    saved = io.BytesIO()
    sys.modules["numpy"].save(saved, array, allow_pickle=False)
    return {"array": base64.b64encode(saved.getvalue()).decode()}


def _column(column: Any, inner: Callable[[Any], Any]) -> list[Any]:
    is_numpys = isinstance(column.dtype, sys.modules["numpy"].dtype)
    return [str(column.dtype), _array(column.to_numpy(None if is_numpys else object), inner)]


def _loaded(text: str) -> Any:
    try:
        return import_module("numpy").load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    except Exception as error:  # its header is the student's to write
        raise ValueError from error


def _objects(content: list[Any]) -> Any:
    shape, items = content
    return import_module("numpy").fromiter(items, object, len(items)).reshape(shape)


def _values(kind: str, array: Any) -> Any:
    series = import_module("pandas").Series(array, dtype=array.dtype)
    with suppress(TypeError, ValueError, ImportError):
        series = series.astype(kind)
    return series


def _index(content: list[Any]) -> Any:
    names, column = content
    if len(names) > 1:
        return import_module("pandas").MultiIndex.from_tuples(column[1], names=names)
    return import_module("pandas").Index(_values(*column), name=names[0])


def _series(content: list[Any]) -> Any:
    name, index, column = content
    series = _values(*column).set_axis(index)
    series.name = name
    return series


def _frame(content: list[Any]) -> Any:
    names, index, columns = content
    by_place = dict(enumerate(_values(*column) for column in columns))
    frame = import_module("pandas").DataFrame(by_place, index=range(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


MAKERS: dict[str, Callable[[Any], Any]] = {
    "array": _loaded,
    "objects": _objects,
    "dtype": lambda name: import_module("numpy").dtype(str(name)),
    "index": _index,
    "series": _series,
    "frame": _frame,
}
