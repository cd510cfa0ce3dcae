"""Loading and dumping YAML so that each scalar keeps its spelling.

Readers disagree on unquoted scalars. To Kubernetes `1e-4` is a number and `N` is false, and to
PyYAML both are text; `010` is 8 in YAML 1.1 and 10 in 1.2. So we do not interpret them: one that
was unquoted is written unquoted, letter for letter, and text that looks like one gets quotes.
"""

import re
from typing import Any

import yaml

from elyra_shm.formats.yaml_text import Loader

_NULL = re.compile(r"(~|null|Null|NULL|)\Z")
_UNQUOTED = "!unquoted"
_MAY_NOT_BE_TEXT = re.compile(
    r"""(?: y | n | yes | no | on | off | true | false | = | [-+]?\.(?:inf|nan)
          | (?!\.\.\.) [-+]? [0-9._] [-+0-9._:a-fox]*  # a number in any base, or a date
          | [0-9]{4}-[0-9]{1,2}-[0-9]{1,2} [t ] [-+0-9.:z ]*
        ) (?<![: ]) \Z""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class _Unquoted(str):
    """A scalar with no quotes that some reader may take for a number, a boolean or a date."""


class SpellingLoader(Loader):
    """Interprets no scalar without a tag, but for null."""


class _Dumper(yaml.SafeDumper):
    """Quotes just the text that SpellingLoader would not read back as plain text."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


for _side in (SpellingLoader, _Dumper):
    _side.yaml_implicit_resolvers = {}
    _side.add_implicit_resolver(_UNQUOTED, _MAY_NOT_BE_TEXT, None)
    _side.add_implicit_resolver("tag:yaml.org,2002:null", _NULL, None)
    _side.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<\Z"), None)
_Dumper.add_representer(_Unquoted, lambda dumper, x: dumper.represent_scalar(_UNQUOTED, str(x)))
SpellingLoader.add_constructor(_UNQUOTED, lambda _, node: _Unquoted(node.value))


def load(text: str) -> list[Any]:
    """Return the documents that are not empty, of a text that is known to be within limits."""
    return [document for document in yaml.load_all(text, SpellingLoader) if document is not None]


def dump(*documents: object, flow: bool = False) -> str:
    """Return the YAML of documents that `load` gave, with their keys in order."""
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, default_flow_style=flow)
