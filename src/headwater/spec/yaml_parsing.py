"""ruamel.yaml's parser, without the work that it repeats for each token."""

from functools import cached_property
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.parser import Parser
from ruamel.yaml.scanner import Scanner


class _Scanner(Scanner):
    _settled = -1
    """The number of the last token that was found to be whole. The parser looks at each about nine times."""

    def need_more_tokens(self) -> bool:
        if self._settled == self.tokens_taken:
            return False
        if not (is_wanting := super().need_more_tokens()):
            self._settled = self.tokens_taken
        return is_wanting


class _Parser(Parser):
    @cached_property
    def scanner(self) -> Any:
        return self.loader.scanner


class _Composer(Composer):
    @cached_property
    def parser(self) -> Any:
        return self.loader.parser


def new_parser() -> YAML:
    """For one text."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Parser, yaml.Composer = _Scanner, _Parser, _Composer
    return yaml
