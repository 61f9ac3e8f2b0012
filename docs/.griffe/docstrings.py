"""For the Python reference. The folder is hidden so that neither pytest nor MkDocs collects it."""

import inspect
import re
from typing import Any

import griffe

import ordomics

_CHOICES = re.compile(r"^(\w+ : )\{(.+)\}", re.MULTILINE)


class AsImported(griffe.Extension):
    """Shows docstrings and defaults as `help` does, where the source alone would mislead."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if not obj.docstring:
            return
        if isinstance(obj, griffe.Function) and obj.name in ordomics.__all__:
            _copy_from_import(obj)
        # Griffe would take the first choice in braces for the default, whatever the signature says.
        obj.docstring.value = _CHOICES.sub(r"\1one of \2", obj.docstring.value)


def _copy_from_import(parsed: griffe.Function) -> None:
    """`with_shared_options` completes a docstring on import, and some defaults are constants."""
    function = getattr(ordomics, parsed.name)
    if parsed.path == f"{function.__module__}.{function.__name__}":
        parsed.docstring.value = inspect.getdoc(function)
        for name, parameter in inspect.signature(function).parameters.items():
            if parameter.default is not parameter.empty:
                parsed.parameters[name].default = repr(parameter.default)
