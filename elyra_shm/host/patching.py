"""Replacing a name of Elyra's in memory, once it is seen to be what we take it for."""

import functools
import importlib
import inspect
from dataclasses import dataclass
from typing import Any

from elyra_shm.host.versions import current_host


@dataclass(frozen=True)
class Patch:
    #: A module, relative to `elyra.pipeline`; or "kfp" or "airflow", for that processor's module.
    module: str
    #: A name in that module, or CLASS.ATTRIBUTE.
    name: str
    #: A plain value; or a function that takes `self` (for a method), then Elyra's own function,
    #: and after a `/` the leading parameters of Elyra's, under the same names.
    replacement: Any
    #: Whether sizes get through without it.
    optional: bool = False
    #: What users lose if an optional one does not fit.
    warning: str = ""

    def fits(self) -> bool:
        """Whether Elyra has the name, with the parameters that the replacement expects."""
        try:
            stock = getattr(*self._place())
        except (ImportError, AttributeError):
            return False
        if not callable(self.replacement):
            return True
        expected = _named_parameters(self.replacement)
        return _named_parameters(stock)[: len(expected)] == expected

    def apply(self) -> None:
        """Put the replacement in the place of Elyra's own."""
        owner, attribute = self._place()
        stock = getattr(owner, attribute)

        @functools.wraps(stock)
        def method(instance: object, *args: object, **kwargs: object) -> Any:
            return self.replacement(instance, stock, *args, **kwargs)

        is_function = inspect.isfunction(inspect.getattr_static(owner, attribute))
        if inspect.isclass(owner) and is_function:
            setattr(owner, attribute, method)
        elif callable(self.replacement):  # a staticmethod can be called in a module too
            setattr(owner, attribute, staticmethod(functools.partial(self.replacement, stock)))
        else:
            setattr(owner, attribute, self.replacement)

    def _place(self) -> tuple[Any, str]:
        """Return the class or module that has the name, and the attribute's own name."""
        if self.module in ("kfp", "airflow"):
            module = current_host().processor_module(self.module)
        else:
            module = importlib.import_module(f".{self.module}", "elyra.pipeline")
        class_name, _, attribute = self.name.rpartition(".")
        owner = getattr(module, class_name) if class_name else module
        return owner, attribute


def _named_parameters(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return [name for name in names if name != "self"]
