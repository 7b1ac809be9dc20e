"""A user's own pruner. Its output is scored as it is, and never repaired."""

import copy
from collections.abc import Callable
from typing import Any

from prunebench.errors import InputError, Raised, calling
from prunebench.formats import open_log
from prunebench.history.pruned import Pruned
from prunebench.imports import import_function, name_of
from prunebench.keys import keys_among
from prunebench.models.toolkit import Model, Models
from strategies.custom.matching import match_output
from strategies.parts.base import Request, Strategy


class Custom(Strategy):
    name = "custom"
    does = "is your own function"
    foreign = True

    function: str | Callable[..., Any]  # my_package.module.prune
    kwargs: dict[str, Any] = {}  # noqa: RUF012

    def uses(self, models: Models) -> list[Model]:
        import_function(self.function)
        return []

    def prune(self, request: Request) -> Pruned:
        history, function, name = request.history, import_function(self.function), name_of(self.function)
        entries = copy.deepcopy([m.raw for m in history.messages if not m.second_of_pair])
        index_of = {id(entry): index for index, entry in enumerate(entries)}
        with calling(name, keys_among(self.kwargs)):
            output = function(list(entries), **self.kwargs)
        try:
            output = open_log(output)[0]
            return match_output(history, output, [index_of.get(id(entry)) for entry in output])
        except InputError as error:
            raise Raised(f"{name} did not return a list of messages: {error}") from None
