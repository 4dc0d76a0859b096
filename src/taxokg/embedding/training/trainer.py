"""The one training loop: steps, validation, early stopping, the clock and checkpoints."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from torch import Tensor

from taxokg.config import Config
from taxokg.embedding.network import Network
from taxokg.embedding.training.batches import Batches
from taxokg.embedding.training.checkpoint import (
    Copies,
    Moments,
    RunIdentity,
    TrainingState,
    load_checkpoint,
    save_checkpoint,
)
from taxokg.embedding.training.distributed import SHARDED, SINGLE_PROCESS, ProcessGroup
from taxokg.embedding.training.fused import fused
from taxokg.embedding.training.losses import backward
from taxokg.embedding.training.optimizers import Optimizer
from taxokg.embedding.training.plan import Stage
from taxokg.embedding.training.schedule import progress, rate_factor
from taxokg.embedding.tuned_text import TunedTextEncoder
from taxokg.errors import NotFiniteError
from taxokg.evaluation.protocol import Report, headline

log = logging.getLogger("taxokg")

OnProgress = Callable[[str, float, str], None]  # the stage's name, the share of it done, and a line about it

_FIRST_CHECK = 50
_CHECK_GROWTH = 1.25  # checks thin out, so that they cost a small share of a run of any length
_REAL_GAIN = 1.002
_WIND_DOWN = 1.2
_LOSS_RECORDS = 10


class Trainer:
    """Takes a network through its stages. `limit` is in seconds from `started`, a `time.monotonic` reading."""

    def __init__(
        self,
        network: Network,
        run: RunIdentity,
        checkpoint: Path | None,
        started: float,
        limit: float | None,
        workers: ProcessGroup = SINGLE_PROCESS,
    ) -> None:
        self.network, self.run, self.checkpoint, self.started, self.limit = network, run, checkpoint, started, limit
        self.state, self.workers = TrainingState(), workers
        self.copies = Copies({}, {})
        self.optimizer = Optimizer(network, network.config)
        self._moments: Moments = {}
        self._saved = time.monotonic()

    def resume(self, checkpoint: Path) -> None:
        self.state, self.copies, self._moments = load_checkpoint(checkpoint, self.run, self.network, self.workers)
        self.started -= self.state.seconds
        log.info("Resuming at step %d.", self.state.step)

    def allow(self, limit: float | None, share: float) -> None:
        """End when `share` of the time between now and `limit` has passed."""
        self.limit = None if limit is None else limit - (1 - share) * max(limit - self._seconds(), 0)

    def fit(self, stages: list[Stage], on_progress: OnProgress | None) -> TrainingState:
        state = self.state
        with _deferred_interrupt() as interrupted:
            for stage in stages[state.stage :]:
                try:
                    for done, loss in () if state.diverged else self._steps(stage):
                        if on_progress:
                            best = f", validation {state.best:.3f}" if state.validation else ""
                            on_progress(stage.name, done, f"step {state.step}, loss {loss:.3f}{best}")
                        self._pause(interrupted.is_set(), stage.config)
                except NotFiniteError:
                    raise self._divergence() from None
                if kept := self.copies.best or self.copies.average:
                    self.network.load_state_dict(kept)
                if stage.finish:
                    stage.finish()
                state.finished.append(state.step)
                state.stage, state.step, state.stale, self.copies = state.stage + 1, 0, 0, Copies({}, {})
        state.seconds = self._seconds()
        return state

    def _pause(self, interrupted: bool, config: Config) -> None:
        urgency = self.workers.maximum(2 if interrupted else time.monotonic() - self._saved > config.checkpoint_seconds)
        if urgency:
            self.save()
        if urgency == 2:
            raise KeyboardInterrupt

    def _divergence(self) -> NotFiniteError:
        """Keeps the best weights as the checkpoint, if there are any."""
        state = self.state
        message = f"Training diverged at step {state.step}. Set a lower learning_rate and train again."
        if not (self.copies.best and self.checkpoint):
            return NotFiniteError(message)
        state.diverged, self.copies = True, Copies(self.copies.best, {})
        self.network.load_state_dict(self.copies.best)
        self.optimizer.state.clear()
        self.save()
        return NotFiniteError(
            f"{message} Or add --resume, to keep the best weights so far (validation {state.best:.3f})."
        )

    def _steps(self, stage: Stage) -> Iterator[tuple[float, float]]:
        """Train until the stage is over. After each step, when the state is fit to save, yield (share done, loss)."""
        state, config = self.state, stage.config
        phrases = stage.view.phrases
        batches = Batches(stage.view.kb, config, self.workers, phrases[0] if phrases else None)
        self._enter(stage, batches.steps_per_epoch)
        gradients = fused(self.network, stage.view, config) or partial(backward, self.network, stage.view, config)
        done = self._progress(stage) if state.step else 0.0
        if stage.validate and not state.validation:  # a run that resumes with no time left still has to validate
            done = min(done, math.nextafter(1, 0))
        while done < 1:
            rate = config.learning_rate * rate_factor(config.schedule, state.step, state.steps, done)
            if not self.network.training:  # a validation has left it
                self.network.train()
            loss = gradients(batches.at(state.step, state.stage))
            self._step(loss, rate, config)
            state.step += 1
            done = self._progress(stage)
            # The budget has to learn what a check costs before the last one is due.
            overdue = self.limit is not None and not state.validation and self._seconds() > self.limit / 2
            if stage.validate and (state.step >= state.next_check or done >= 1 or overdue):
                self._check(stage.validate, config, state.step / batches.steps_per_epoch, loss)
                # If the clock ran out during the check, that check was the last.
                done = max(done, self._progress(stage))
            elif config.evidence and (state.step % max(state.steps // _LOSS_RECORDS, 1) == 0 or done >= 1):
                self._record(state.step / batches.steps_per_epoch, loss, None)
            yield min(done, 1), loss

    def _enter(self, stage: Stage, steps_per_epoch: int) -> None:
        state = self.state
        if not stage.continues:
            self.optimizer = Optimizer(self.network, stage.config)
        for key, values in self._moments.items():
            for name, value in values.items():
                self.optimizer.state[self.network.get_parameter(name)][key] = value
        self._moments = {}
        if isinstance(self.network.inputs, TunedTextEncoder):
            self.network.inputs.begin_training(stage.view.names)
        if state.step == 0:
            self.network.count_uses(stage.view)
            state.steps, state.stage_start = stage.steps(steps_per_epoch, state.finished), self._seconds()
            state.next_check = max(_FIRST_CHECK, steps_per_epoch)

    def _step(self, loss: float, rate: float, config: Config) -> None:
        """Apply the gradients that gave `loss`."""
        if self.workers.maximum(not math.isfinite(loss)):
            raise NotFiniteError
        self.workers.average_gradients(
            own for name, own in self.network.named_parameters() if not name.endswith(SHARDED)
        )
        self.optimizer.step(rate)
        if config.averaging:
            for name, weights in self.network.state_dict().items():
                if name not in self.copies.average:
                    self.copies.average[name] = weights.clone()
                self.copies.average[name].lerp_(weights, 1 / (1 + config.averaging * self.state.step))

    def _check(self, validate: Callable[[], Report], config: Config, epoch: float, loss: float) -> None:
        state, before = self.state, self._seconds()
        weights = self.network.state_dict()
        _swap(weights, self.copies.average)
        report = validate()
        score = headline(report)
        state.check_seconds = self._seconds() - before
        state.next_check = max(int(state.step * _CHECK_GROWTH), state.step + _FIRST_CHECK)
        self._record(epoch, loss, report)
        state.stale = 0 if score > state.best * _REAL_GAIN else state.stale + 1
        if score >= state.best:
            state.best, state.validation = score, report
            for name, value in weights.items():
                self.copies.best[name] = (
                    self.copies.best[name].copy_(value) if name in self.copies.best else value.clone()
                )
        _swap(weights, self.copies.average)
        if config.patience and state.stale == config.patience and state.step * _WIND_DOWN < state.steps:
            # Stopping dead would skip the fall of the learning rate, so go back to the best and let it fall there.
            self.network.load_state_dict(self.copies.best)
            self.copies.average.clear()
            state.steps = int(state.step * _WIND_DOWN)

    def _record(self, epoch: float, loss: float, report: Report | None) -> None:
        figures = {"map": report and report["concepts"]["map"], "mrr": report and report["facts"]["mrr"]}
        state = self.state
        state.history.append({"step": state.step, "epoch": epoch, "seconds": self._seconds(), "loss": loss, **figures})

    def _progress(self, stage: Stage) -> float:
        state = self.state
        last_check = state.check_seconds if stage.validate else 0
        if self.limit is None:
            return state.step / state.steps
        budget = (self.limit - state.stage_start) * stage.time_share - last_check
        return progress(state.step, state.steps, self._seconds() - state.stage_start, budget)

    def _seconds(self) -> float:
        return self.workers.maximum(time.monotonic() - self.started)

    def save(self) -> None:
        if self.checkpoint:
            self.state.seconds = self._seconds()
            save_checkpoint(
                self.checkpoint, self.run, self.state, self.network, self.copies, self.optimizer, self.workers
            )
        self._saved = time.monotonic()


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Hold Ctrl-C until the step is over, so that the checkpoint is whole. A second Ctrl-C acts at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield interrupted  # Python cannot set a handler here, or could not put the old one back
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


def _swap(weights: dict[str, Tensor], others: dict[str, Tensor]) -> None:
    for name, other in others.items():
        others[name] = weights[name].clone()
        weights[name].copy_(other)
