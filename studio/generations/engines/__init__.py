"""The engine interface. Engines are found through the `studio.engines` entry points."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache
from importlib.metadata import entry_points

from studio.errors import Refusal
from studio.generations.job import Job
from studio.generations.models import MediaModel
from studio.generations.specs import Input, Option, Order, Spec

__all__ = [
    "Engine",
    "Input",
    "Job",
    "MediaModel",
    "Option",
    "Order",
    "Refusal",
    "Spec",
    "installed",
]

log = logging.getLogger(__name__)


class Engine(ABC):
    """The base class of engines, which do a model's work.

    Raise `Refusal` with a message for the assistant. Other errors are only logged.
    """

    # Shown where admins add a model. An engine without one has only the models it came with.
    label = ""
    # What an admin sets, of url, secret, auth, remote_model, accepts_input, needs_input, sizes,
    # size_fields, prompt_limit, most_inputs, options, workflow and remote_schema.
    settings: tuple[str, ...] = ()
    # Help for any of those, on the admin's form.
    hints: Mapping[str, str] = {}
    outputs: tuple[str, ...] = ("image",)
    # Whether work that has reached the engine can be stopped. If not, a cancel is refused.
    stoppable = False
    # The values of a new model's columns, where they differ from the usual ones.
    defaults: Mapping[str, object] = {}
    # Each of a model's simultaneous jobs holds a thread, up to this many. Any more must be parked.
    most_threads = 256
    most_jobs = 256

    @abstractmethod
    def spec(self, model: MediaModel) -> Spec:
        """Returns the prompt, options and inputs that the model accepts."""

    @abstractmethod
    def run(self, job: Job) -> None:
        """Does the work, and leaves the result at `job.output`."""

    def check_settings(self, model: MediaModel) -> None:  # noqa: B027
        """Refuses settings that cannot work, without calling the engine."""

    def check_order(self, model: MediaModel, order: Order) -> None:  # noqa: B027
        """Refuses an order that cannot succeed, before any credit is held."""

    def problem(self, model: MediaModel) -> str:
        """Returns why the model cannot run here, for the admin, or "" if it can."""
        return ""

    def probe(self, model: MediaModel) -> str:
        """Checks that the engine answers, or raises `Refusal`.

        It must be free, since `studio doctor` and the regular health checks call it.
        """
        return "ready"

    def stop(self, model: MediaModel, remote_id: str) -> None:  # noqa: B027
        """Stops that one remote job, if it still runs."""

    def clean_up(self, model: MediaModel, generation_id: str, remote_id: str) -> None:  # noqa: B027
        """Removes what an ended generation left at the engine. `remote_id` may be empty."""


@cache
def installed() -> dict[str, Engine]:
    engines = {}
    for entry in entry_points(group="studio.engines"):
        try:
            engines[entry.name] = entry.load()()
        except Exception:
            log.exception("The engine %s could not be loaded", entry.name)
    return engines
