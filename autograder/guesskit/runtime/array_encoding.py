"""Encode NumPy's and pandas' values. Neither library is imported until a value needs it."""

import base64
import io
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

_MAX_BYTES = 20_000_000


class TooLarge(Exception):
    """A value is too large to be sent to another process as a copy."""


def is_table(value: object) -> bool:
    """Tell whether the value is an array, a data frame or a series."""
    kind = type(value)
    is_theirs = str(kind.__module__).startswith(("numpy", "pandas"))
    return is_theirs and kind.__name__ in ("ndarray", "MaskedArray", "DataFrame", "Series")


def can_change(value: object) -> bool:
    return is_table(value) or generator_state(value) is not None


def generator_state(value: Any) -> Any:
    """Return the state of one of NumPy's random generators, or None for any other value."""
    if not str(type(value).__module__).startswith("numpy.random"):
        return None
    if type(value).__name__ == "RandomState":
        return value.get_state(legacy=False)
    return value.bit_generator.state if type(value).__name__ == "Generator" else None


def overwrite(original: Any, now: Any) -> None:
    """Give an array, a frame or a random generator the contents of its changed copy."""
    if hasattr(original, "iloc"):
        type(original).__init__(original, now)
    elif hasattr(original, "shape"):
        original[...] = now if now.shape == original.shape else original
    elif hasattr(original, "set_state"):
        original.set_state(generator_state(now))
    else:
        original.bit_generator.state = generator_state(now)


def encode(value: Any, inner: Callable[[Any], Any]) -> Any:
    """Encode a NumPy or pandas value, or return None if its type is not supported.

    `inner` encodes the values nested inside `value`.
    """
    numpy, pandas = sys.modules["numpy"], sys.modules.get("pandas")
    if isinstance(value, numpy.generic):
        is_simple = value.dtype.kind in "biuf" and value.itemsize <= 8
        part = value.item() if is_simple else _encode_array(numpy.asarray(value), inner)
        return {"scalar": [value.dtype.str if is_simple else "", part]}
    if type(value).__name__ == "MaskedArray":
        return {"masked": [inner(value.data), inner(numpy.ma.getmaskarray(value))]}
    if isinstance(value, numpy.ndarray):
        return _encode_array(numpy.asarray(value), inner)
    if isinstance(value, numpy.dtype):
        return {"dtype": value.str}
    if (state := generator_state(value)) is not None:
        return {"generator": inner(state)}
    return _encode_pandas(pandas, value, inner) if pandas else None


def _encode_pandas(pandas: Any, value: Any, inner: Callable[[Any], Any]) -> Any:
    if value is pandas.NA or value is pandas.NaT:
        return {"missing": value is pandas.NA}
    if isinstance(value, pandas.Timestamp):
        return {"timestamp": [inner(value.to_datetime64()), value.tz and str(value.tz)]}
    if isinstance(value, pandas.Timedelta):
        return {"duration": inner(value.to_timedelta64())}
    if isinstance(value, pandas.Interval):
        return {"interval": inner([value.left, value.right, value.closed])}
    if isinstance(value, pandas.Period):
        return {"period": [value.ordinal, value.freqstr]}
    if isinstance(value, pandas.Categorical):
        return {"categorical": inner([value.codes, value.categories, bool(value.ordered)])}
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        return {"column": _encode_column(value, inner)}
    if isinstance(value, pandas.Index):
        return {"index": [inner(list(value.names)), _encode_column(value, inner)]}
    if isinstance(value, pandas.Series):
        return {"series": [inner(value.name), inner(value.index), _encode_column(value, inner)]}
    if isinstance(value, pandas.DataFrame):
        if value.memory_usage().sum() > _MAX_BYTES:
            raise TooLarge
        columns = [_encode_column(column, inner) for _, column in value.items()]
        return {"frame": [inner(value.columns), inner(value.index), columns]}
    return str(value) if isinstance(value, pandas.api.extensions.ExtensionDtype) else None


def _encode_array(array: Any, inner: Callable[[Any], Any]) -> Any:
    if array.dtype.hasobject:
        return {"objects": [list(array.shape), inner(array.ravel().tolist())]}
    if array.nbytes > _MAX_BYTES:
        raise TooLarge
    saved = io.BytesIO()
    sys.modules["numpy"].save(saved, array, allow_pickle=False)
    return {"array": base64.b64encode(saved.getvalue()).decode()}


def _encode_column(column: Any, inner: Callable[[Any], Any]) -> list[Any]:
    if str(column.dtype) == "category":
        return ["category", inner(getattr(column, "array", column))]
    is_numpys = isinstance(column.dtype, sys.modules["numpy"].dtype)
    return [str(column.dtype), _encode_array(column.to_numpy(None if is_numpys else object), inner)]


def _load_array(text: str) -> Any:
    try:
        return import_module("numpy").load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    except Exception as error:  # Student code may have written any header.
        raise ValueError from error


def _objects(content: list[Any]) -> Any:
    shape, items = content
    return import_module("numpy").fromiter(items, object, len(items)).reshape(shape)


def _as_series(kind: str, array: Any) -> Any:
    series = _pandas("Series")(array, dtype=array.dtype)
    with suppress(TypeError, ValueError, ImportError):
        series = series.astype(kind)
    return series


def _index(content: list[Any]) -> Any:
    names, column = content
    if len(names) > 1:
        return _pandas("MultiIndex").from_tuples(column[1], names=names)
    return _pandas("Index")(_as_series(*column), name=names[0])


def _series(content: list[Any]) -> Any:
    name, index, column = content
    series = _as_series(*column).set_axis(index)
    series.name = name
    return series


def _frame(content: list[Any]) -> Any:
    names, index, columns = content
    by_place = dict(enumerate(_as_series(*column) for column in columns))
    frame = _pandas("DataFrame")(by_place, index=range(len(index)))
    return frame.set_axis(index).set_axis(names, axis=1)


def _scalar(content: list[Any]) -> Any:
    kind, value = content
    return import_module("numpy").dtype(str(kind)).type(value) if kind else value[()]


def _timestamp(content: list[Any]) -> Any:
    moment, zone = _pandas("Timestamp")(content[0]), content[1]
    return moment.tz_localize("UTC").tz_convert(zone) if zone else moment


def _generator(state: dict[str, Any]) -> Any:
    random = import_module("numpy.random")
    if "has_gauss" in state:
        made = random.RandomState(0)
        made.set_state(state)
        return made
    if not issubclass(kind := getattr(random, state["bit_generator"]), random.BitGenerator):
        raise TypeError(kind)
    bits = kind(0)
    bits.state = state
    return random.Generator(bits)


def _pandas(name: str) -> Any:
    return getattr(import_module("pandas"), name)


MAKERS: dict[str, Callable[[Any], Any]] = {
    "array": _load_array,
    "objects": _objects,
    "dtype": lambda name: import_module("numpy").dtype(str(name)),
    "scalar": _scalar,
    "masked": lambda parts: import_module("numpy.ma").MaskedArray(*parts[:2]),
    "generator": _generator,
    "missing": lambda is_na: _pandas("NA" if is_na else "NaT"),
    "timestamp": _timestamp,
    "duration": lambda span: _pandas("Timedelta")(span),
    "interval": lambda parts: _pandas("Interval")(*parts),
    "period": lambda parts: _pandas("Period")(ordinal=parts[0], freq=parts[1]),
    "categorical": lambda parts: _pandas("Categorical").from_codes(*parts[:3]),
    "column": lambda column: _as_series(*column).array,
    "index": _index,
    "series": _series,
    "frame": _frame,
}
