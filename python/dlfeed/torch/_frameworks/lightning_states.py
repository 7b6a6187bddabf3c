"""The loaders' states in Lightning's checkpoints, which have a list with one for each loader that has any."""

import functools
from typing import Any

# Lightning takes each batch one step early from loaders that have no length. This attribute of its CombinedLoader then
# has the states of ours from before it did, by their `id`.
_EARLIER = "_dlfeed_earlier_states"


def hook_fetcher(loader_class: type, module: Any) -> None:
    original = module._DataFetcher.__next__

    @functools.wraps(original)
    def fetch(self: Any) -> Any:
        if self.length is not None or not isinstance(self, module._PrefetchDataFetcher):
            return original(self)
        ours: list[Any] = [each for each in self.combined_loader.flattened if isinstance(each, loader_class)]
        states = {id(each): each.state_dict() for each in ours}
        # At the end of the data, the loaders' own states are right again.
        vars(self.combined_loader).pop(_EARLIER, None)
        batch = original(self)
        if states:
            vars(self.combined_loader)[_EARLIER] = states
        return batch

    module._DataFetcher.__next__ = fetch


def hook_combined_loader(loader_class: type, module: Any) -> None:
    combined = module.CombinedLoader
    if not hasattr(combined, "_state_dicts"):  # Lightning 2.2 added them.
        return
    save_theirs, load_theirs = combined._state_dicts, combined._load_state_dicts

    def stateful_in(self: Any) -> list[Any]:
        return [each for each in self.flattened if isinstance(each, module._Stateful)]

    @functools.wraps(save_theirs)
    def save(self: Any) -> list[Any]:
        earlier = vars(self).get(_EARLIER, {})
        return [earlier.get(id(each), state) for each, state in zip(stateful_in(self), save_theirs(self), strict=True)]

    @functools.wraps(load_theirs)
    def load(self: Any, states: list[Any]) -> None:
        """Checkpoints of older releases lack the states of the exact path, which Lightning would take for an error."""
        stateful = stateful_in(self)
        older = [each for each in stateful if not isinstance(each, loader_class) or getattr(each, "native", True)]
        if len(states) == len(older) < len(stateful):
            for loader, state in zip(older, states, strict=True):
                loader.load_state_dict(state)
        else:
            load_theirs(self, states)

    combined._state_dicts, combined._load_state_dicts = save, load
