"""What a user's folder registers when it is imported, by the name of each function."""

from collections.abc import Callable
from typing import Any

Factory = Callable[..., Any]


class Registry(dict[str, Factory]):
    def register(self, factory: Factory) -> Factory:
        self[factory.__name__] = factory
        return factory

    def __missing__(self, name: str) -> Factory:
        raise SystemExit(f"{name} is not registered. There are: {', '.join(self) or 'none'}")


problems = Registry()
models = Registry()
hparams_sets = Registry()
