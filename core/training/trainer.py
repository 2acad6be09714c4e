"""The training loop, which can be stopped and resumed."""

import hashlib
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from accelerate import PartialState
from transformers import get_linear_schedule_with_warmup

from core.encoders.recipe import Recipe
from core.errors import CmdrError
from core.training.batches import Batch, make_batch, schedule
from core.training.examples import Example
from core.training.features import save_whole
from core.training.gradients import accumulate
from core.training.lora import add_lora, save_adapter
from core.training.plan import Plan
from core.training.plot import save_loss_plot
from core.training.trainee import Trainee

STATE_FILE = "training-state.pt"
# The most work that a crash loses, beside the step under way.
SAVE_SECONDS = 60
WARM_UP = 0.05
LARGEST_GRADIENT = 1.0


class Trainer:
    """Goes on from the state in `folder`, if there is one. `losses` has one for each step done.

    Args:
        team: the processes that train together; each makes the same calls.
    """

    def __init__(
        self,
        trainee: Trainee,
        examples: Sequence[Example],
        recipe: Recipe,
        plan: Plan,
        folder: Path,
        team: PartialState,
    ) -> None:
        self._trainee, self._recipe, self._plan = trainee, recipe, plan
        self._folder, self._team = folder, team
        self._wrapper = add_lora(trainee, plan)
        self._weights = {n: w for n, w in trainee.model.named_parameters() if w.requires_grad}
        self.steps = schedule(examples, plan)
        self.questions, self.micro_batch = len(examples), trainee.micro_batch
        self.losses: list[float] = []
        self._optimiser = torch.optim.AdamW(self._weights.values(), plan.learning_rate)
        self._rates = get_linear_schedule_with_warmup(
            self._optimiser, int(WARM_UP * len(self.steps)), len(self.steps)
        )
        data = [(each.query, each.document.key, each.unit, each.pages) for each in examples]
        run = recipe.revision, recipe.window, recipe.stride, plan, data
        self._identity = hashlib.sha256(ascii(run).encode()).hexdigest()
        if plan.context_weight == 0 and len({each.document for each in examples}) == 1:
            raise CmdrError("The batch loss alone needs a second document to train on.")
        if (folder / STATE_FILE).is_file():
            self._resume()

    def seconds_left(self) -> float:
        """From a trial on a few of the next questions, which leaves the weights as they are."""
        done, size = len(self.losses), self.micro_batch * self._team.num_processes
        if done == len(self.steps):
            return 0
        # The very first pass also sets the libraries up.
        self._accumulate(make_batch(self.steps[-1][:1], self._plan, 0))
        trial = make_batch(self.steps[done][: 2 * size], self._plan, done)
        # The first time, the frozen features are worked out too.
        first, later = (self._timed(trial) / len(trial.windows) for _ in range(2))
        windows = len(self._batch(done).windows) / len(self.steps[done])
        questions = sum(map(len, self.steps[done:]))
        unseen = sum(map(len, self.steps[done : len(self.steps) // self._plan.epochs]))
        return windows * (questions * later + unseen * max(0, first - later))

    def run(self) -> Iterator[float]:
        """Take the remaining steps, yielding each one's loss, and then write the adapter."""
        saved = time.monotonic()
        while len(self.losses) < len(self.steps):
            loss = self._accumulate(self._batch(len(self.losses)))
            norm = torch.nn.utils.clip_grad_norm_(self._weights.values(), LARGEST_GRADIENT)
            if not norm.isfinite():
                raise CmdrError("Training has diverged; start again with a lower learning rate.")
            self._optimiser.step()
            self._rates.step()
            self.losses.append(loss)
            if time.monotonic() - saved >= SAVE_SECONDS or len(self.losses) == len(self.steps):
                self._save()
                saved = time.monotonic()
            yield loss
        if self._team.is_main_process:
            save_adapter(self._wrapper, self._recipe, self._plan.strength, self._folder)
            save_loss_plot(self.losses, self._folder / "loss.png")

    def _batch(self, step: int) -> Batch:
        return make_batch(self.steps[step], self._plan, step)

    def _accumulate(self, batch: Batch) -> float:
        self._optimiser.zero_grad()
        try:
            return accumulate(self._trainee, batch, self._plan, self.micro_batch, self._team)
        except torch.OutOfMemoryError as error:
            raise CmdrError(
                f"The GPU is out of memory at --micro-batch {self.micro_batch}; run the "
                "same command with a smaller one, which gives the same adapter."
            ) from error

    def _timed(self, batch: Batch) -> float:
        started = time.monotonic()
        self._accumulate(batch)
        return time.monotonic() - started

    def _save(self) -> None:
        if self._team.is_main_process:
            state = {
                "identity": self._identity,
                "losses": self.losses,
                "weights": {name: weight.detach() for name, weight in self._weights.items()},
                "optimiser": self._optimiser.state_dict(),
                "rates": self._rates.state_dict(),
            }
            save_whole(state, self._folder / STATE_FILE)

    def _resume(self) -> None:
        state = torch.load(self._folder / STATE_FILE, "cpu")
        if state["identity"] != self._identity:
            raise CmdrError(
                f"{self._folder} holds a run with other questions or settings; choose another "
                "folder, or repeat that run's command to go on with it."
            )
        self.losses = state["losses"]
        self._trainee.model.load_state_dict(state["weights"], strict=False)
        self._optimiser.load_state_dict(state["optimiser"])
        self._rates.load_state_dict(state["rates"])
