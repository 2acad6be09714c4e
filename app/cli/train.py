"""`cmdr train`."""

import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from app.cli import options
from app.cli.access import open_library
from app.cli.bars import duration
from app.cli.question_sets import DocsFolder, explaining_files, index_scratch, read_set
from app.cli.stepping import with_progress
from app.cli.terminal import counted, say, say_table, warn
from core.training.plan import Plan

if TYPE_CHECKING:
    from core.training.trainer import Trainer
    from core.training.verdict import Contest

_VERDICTS = {
    "adapter": "The adapter is better.",
    "current": "The current encoder is better.",
    None: "Neither is clearly better: the difference is within chance.",
}


def train(
    source: Annotated[
        Path,
        Argument(
            metavar="QUESTIONS",
            help="A CSV or JSON Lines file with query, doc and pages; cmdr-synth; or its folder.",
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The adapter's folder. A run there goes on.")],
    docs: DocsFolder = None,
    encoder: options.Encoder = None,
    window: Annotated[int, Option(metavar="W", help="Units encoded together.")] = 4,
    stride: options.Stride = None,
    epochs: Annotated[int, Option(metavar="N", min=1)] = Plan.epochs,
    batch: Annotated[int, Option(metavar="N", min=2, help="Questions in a step.")] = Plan.batch,
    learning_rate: Annotated[float, Option(metavar="R")] = Plan.learning_rate,
    rank: Annotated[int, Option(metavar="R", min=1, max=1024, help="Of LoRA.")] = Plan.rank,
    layers: Annotated[
        int | None, Option(metavar="N", min=1, help="Adapt only the top N layers.")
    ] = None,
    context_weight: Annotated[
        float, Option(metavar="X", help="The context loss's share; 0 is the batch loss alone.")
    ] = Plan.context_weight,
    in_chunk: Annotated[bool, Option(help="The positive's window supplies negatives.")] = True,
    in_document: Annotated[
        int, Option(metavar="N", min=0, help="Negatives from the document's other windows.")
    ] = Plan.in_document,
    mean_pooling: Annotated[
        bool, Option("--mean-pooling", help="Score by mean vectors, in place of MaxSim.")
    ] = False,
    strength: Annotated[
        float, Option(metavar="X", help="Keep this share of the change to the weights.")
    ] = Plan.strength,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32)] = Plan.seed,
    micro_batch: Annotated[
        int | None, Option(metavar="N", min=1, help="Windows in memory at once. Changes no result.")
    ] = None,
    held_out: Annotated[
        list[str] | None,
        Option("--hold-out", metavar="NAME", help="Compare on this document. May be repeated."),
    ] = None,
    compare: Annotated[
        bool, Option(help="Keep some documents back, and compare with the current encoder on them.")
    ] = True,
    estimate: Annotated[
        bool, Option("--estimate", help="Say how long it takes, and stop.")
    ] = False,
    work: Annotated[
        Path | None, Option(metavar="DIR", help="Keep features and scratch indexes here, to reuse.")
    ] = None,
) -> None:
    """Train a LoRA adapter with joint windows and the CMCL loss. The library is left as it is."""
    plan = Plan(
        epochs=epochs,
        batch=batch,
        learning_rate=learning_rate,
        rank=rank,
        layers=layers,
        context_weight=context_weight,
        in_chunk=in_chunk,
        in_document=in_document,
        mean_pooling=mean_pooling,
        strength=strength,
        seed=seed,
    )
    from core.evaluation.workbench import Workbench
    from core.library import Choices
    from core.training.preparing import claim_folder, prepare
    from core.training.team import joined_team
    from core.training.verdict import hold_contests, hold_out

    with ExitStack() as stack:
        stack.enter_context(explaining_files())
        library = stack.enter_context(open_library())
        current = library.recipe(Choices(encoder=encoder) if encoder else None)
        stride = max(1, window // 2) if stride is None else stride
        recipe = Choices(window=window, stride=stride, adapter="none").over(current)
        with joined_team() as team:
            claim_folder(out)
            work = work or Path(stack.enter_context(TemporaryDirectory(prefix="work-", dir=out)))
            work.mkdir(mode=0o700, parents=True, exist_ok=True)
            with team.main_process_first():
                questions, docs = read_set(source, docs, work)
            held = hold_out(questions, held_out or (), seed) if compare or held_out else set()
            documents, speaks = docs or library, team.is_main_process
            with prepare(questions, held, documents, recipe, plan, out, work, team) as trainer:
                trainer.micro_batch = micro_batch or trainer.micro_batch
                _train(trainer, estimate, speaks)
        if estimate or not speaks:
            return
        say(f"The adapter is in {out}, with its loss in loss.png.")
        if held and compare:
            asked = [question for question in questions if question.doc in held]
            warn(f"Comparing on {counted(len(held), 'document')} that it has not seen.")
            workbench = Workbench(asked, documents, work, index_scratch)
            adapted = Choices(adapter=str(out.absolute())).over(current)
            _show(hold_contests(workbench, current, adapted), len(asked))
        elif compare:
            say("It was not compared: that takes questions on a second document.")
        say(f"To use it: cmdr reindex --adapter {shlex.quote(str(out))}")


def _train(trainer: "Trainer", only_estimate: bool, speaks: bool) -> None:
    done, steps, seconds = len(trainer.losses), len(trainer.steps), trainer.seconds_left()
    if speaks:
        resumed = f", {done:,} of them done" if done else ""
        (say if only_estimate else warn)(
            f"{counted(trainer.questions, 'question')} in {counted(steps, 'step')}{resumed}: "
            f"about {duration(seconds)} to go."
        )
    if only_estimate:
        return
    stages = ((len(trainer.losses), f"loss {loss:.3f}") for loss in trainer.run())
    try:
        with_progress(stages, done, steps, "step", shown=speaks)
    except KeyboardInterrupt:
        warn("Stopped. The same command goes on from the last minute that was saved.")
        raise


def _show(contests: Sequence["Contest"], questions: int) -> None:
    rows = (
        [
            each.method,
            f"{each.current:.1f}",
            f"{each.adapter:.1f}",
            f"{each.gain.mean:+.1f} [{each.gain.low:+.1f}, {each.gain.high:+.1f}]",
        ]
        for each in contests
    )
    say()
    header = f"nDCG@5, {counted(questions, 'question')}"
    say_table([header, "current", "adapter", "gain, 95% interval"], rows)
    say(f"\nAs cmdr searches by default: {_VERDICTS[contests[0].winner]}")
