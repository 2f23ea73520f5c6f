"""Errors and other text meant for the user."""

import importlib
from types import ModuleType

MAX_TEXT_LENGTH = 512


class InputError(Exception):
    """Bad input of any kind. The message is one line that names the cause."""


def one_line(error: BaseException) -> str:
    """Describe a library's exception without its line breaks."""
    return ' '.join(str(error).split()) or type(error).__name__


def printable(text: object, limit: int = MAX_TEXT_LENGTH) -> str:
    """Escape control characters, so that text cannot fake a log line or control a terminal."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text)[:limit])[:limit]


def require(module: str) -> ModuleType:
    """Import an optional dependency of the tools, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition('.')[0]
        raise InputError(
            f'this needs the Python package {package} ({one_line(error)}). To install it beside '
            f'ROS: python3 -m venv --system-site-packages ~/tools && ~/tools/bin/pip install '
            f'{package}, then run ~/tools/bin/python -m rcan_depth'
        ) from error
