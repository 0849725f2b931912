"""Check a gradient written in Python against finite differences.

Both functions take one argument, x. Their files are imported, so the code in them is run.

examples:
  python -m verify gradient model.py:loss model.py:grad --shape 5,4
  python -m verify gradient model.py:loss backward.py:grad --at weights.npz

exit status: 0 right, 1 wrong or inconclusive, 2 unusable input or an exception in your code
"""

import argparse
import math
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from verify.gradient import InputError, check_gradient

MOST_ENTRIES = 10**8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("f", metavar="FILE.py:f", help="the function")
    parser.add_argument("grad", metavar="FILE.py:grad", help="its gradient, or its Jacobian")
    point = parser.add_mutually_exclusive_group(required=True)
    point.add_argument(
        "--shape", type=_shape, metavar="5,4", help="check at a standard normal x of this shape"
    )
    point.add_argument("--at", type=Path, metavar="x.npy", help="check at this array; an .npz file is a dict")
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="seed of x and of the checker")


def run(options: argparse.Namespace) -> int:
    modules: dict[Path, ModuleType] = {}
    try:
        rng = np.random.default_rng(options.seed)
        x = _load_point(options.at) if options.at else rng.standard_normal(options.shape)
        f, grad = (_load_function(reference, modules) for reference in (options.f, options.grad))
        result = check_gradient(f, grad, x, options.seed)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except (Exception, SystemExit) as error:
        _print_users_traceback(error)
        return 2
    print(result)
    return 0 if result else 1


def _shape(text: str) -> tuple[int, ...]:
    sizes = text.strip("()[] ").replace("x", " ").replace(",", " ").split()
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape such as 5,4")
    shape = tuple(map(int, sizes))
    if math.prod(shape) > MOST_ENTRIES:
        raise argparse.ArgumentTypeError(f"{text} has more than {MOST_ENTRIES:,} entries")
    return shape


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _load_point(path: Path) -> Any:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    with file, suppress(Exception):  # damage surfaces as whatever zipfile, zlib or the header's parser raises
        loaded = np.load(file, allow_pickle=False)
        point = loaded if isinstance(loaded, np.ndarray) else dict(loaded)
        if isinstance(point, np.ndarray) or all(isinstance(each, np.ndarray) for each in point.values()):
            return point
    raise InputError(f"{path} is damaged, or is not a file of numbers written by numpy.save or numpy.savez")


def _load_function(reference: str, modules: dict[Path, ModuleType]) -> Callable[[Any], Any]:
    file, _, name = reference.rpartition(":")
    if not file or not name:
        raise InputError(f"{reference!r} must name a file and a function in it, as in model.py:loss")
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no file {file}")
    if path not in modules:
        modules[path] = _import(path)
    try:
        function: Any = reduce(getattr, name.split("."), modules[path])
    except AttributeError:
        raise InputError(f"{file} defines no {name!r}") from None
    return function


def _import(path: Path) -> ModuleType:
    """Import a file so that it finds its neighbours, but does not run its `__main__` block."""
    name = path.stem if path.stem not in sys.modules else f"{path.stem}_to_check"
    loader = SourceFileLoader(name, str(path))
    spec = spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    sys.path.insert(0, str(path.parent))
    loader.exec_module(module)
    return module


def _print_users_traceback(error: BaseException) -> None:
    """Print the traceback without the frames that led into the user's code."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent), "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    report.print()
