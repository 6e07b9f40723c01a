"""Running a user's function, Runnable or LangGraph app on one row."""

import asyncio
import inspect
import os
import threading
from collections.abc import Collection, Coroutine
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

from evoke.state.errors import InputError
from evoke.tasks.code import takes_two_arguments
from evoke.tasks.failure import Failure
from evoke.tasks.program_run import ModelCall, ProgramRun, answer_key, answer_text, clip, stopped_short

if TYPE_CHECKING:
    from evoke.tasks.tracing import Tracer

__all__ = ["Failure", "ModelCall", "ProgramRun", "arun_program", "check", "check_fit", "is_async", "run_program"]

T = TypeVar("T")
_UNREADABLE = {"OutputParserException", "JSONDecodeError", "ValidationError", "GraphRecursionError"}
_starting_loop = threading.Lock()


def check(program: Any) -> None:
    """Raise InputError unless the program can be given prompts and a row."""
    if _is_a(program, "StateGraph"):
        raise InputError("The program is a graph that is not compiled. Pass graph.compile().")
    if _is_a(program, "BaseLanguageModel"):
        raise InputError("The program is a bare model. Pass it as model= and leave program= out.")
    if _is_a(program, "CompiledStateGraph"):
        graph = program.builder
        if not {"prompts", "__root__"} & graph.schemas[graph.input_schema].keys():
            raise InputError("The app would never see the prompts. Add `prompts: dict[str, str]` to its input state.")
    elif not _is_a(program, "Runnable") and (inspect.isclass(program) or not takes_two_arguments(program)):
        raise InputError("A program is a function of (prompts, inputs), a LangChain Runnable or a compiled graph.")
    if inspect.isgeneratorfunction(program) or inspect.isasyncgenfunction(program):
        raise InputError("The program yields its answer in pieces. Make it return the whole answer.")


def check_fit(program: Any, inputs: Collection[str], output: str | None) -> None:
    """`check`, and for a graph, that its state takes these input columns and has a key for the answer."""
    check(program)
    if not _is_a(program, "CompiledStateGraph"):
        return
    graph = program.builder
    takes, gives = graph.schemas[graph.input_schema], graph.schemas[graph.output_schema]
    if takes.keys().isdisjoint([*inputs, "__root__"]):
        raise InputError(f"The app would never see the row. Add {', '.join(inputs)} to its input state.")
    if "__root__" not in gives:
        answer_key(gives, output, inputs, is_state=True)


def is_async(program: Any) -> bool:
    return _is_a(program, "Runnable") or any(map(inspect.iscoroutinefunction, (program, type(program).__call__)))


async def arun_program(program: Any, prompts: dict[str, str], inputs: dict[str, str], output: str | None) -> ProgramRun:
    """Run an async function or a Runnable. Its own exceptions are reported in the result, not raised."""
    from evoke.tasks.tracing import tracing

    with tracing(prompts) as tracer:
        try:
            result = await _start(program, prompts, inputs)
        except (Exception, SystemExit) as error:
            return _failed(tracer, error)
    return _finished(tracer, program, result, inputs, output)


def run_program(program: Any, prompts: dict[str, str], inputs: dict[str, str], output: str | None) -> ProgramRun:
    """The blocking form, for any kind of program, in a thread or a worker process."""
    from evoke.tasks.tracing import tracing

    if is_async(program):
        return _wait(arun_program(program, prompts, inputs, output))
    with tracing(prompts) as tracer:
        try:
            result = _start(program, prompts, inputs)
            if inspect.iscoroutine(result):  # a lambda or a decorator around an async function
                result = _wait(result)
        except (Exception, SystemExit) as error:
            return _failed(tracer, error)
    return _finished(tracer, program, result, inputs, output)


def _start(program: Any, prompts: dict[str, str], inputs: dict[str, str]) -> Any:
    if not _is_a(program, "Runnable"):
        return program(dict(prompts), dict(inputs))
    if _is_a(program, "Pregel") and program.checkpointer:
        # Trial rows do not belong in the app's own store of conversations.
        program = program.copy({"checkpointer": None})
    return program.ainvoke({**inputs, "prompts": dict(prompts)}, {"configurable": {"thread_id": str(uuid4())}})


def _finished(tracer: "Tracer", program: Any, result: object, inputs: dict[str, str], output: str | None) -> ProgramRun:
    if tracer.unanswered():
        return _failed(tracer, TimeoutError("The program gave up on a model call before it was answered."))
    is_state = _is_a(program, "CompiledStateGraph") and "__root__" not in program.channels
    text = answer_text(result, output, inputs, is_state=is_state)
    if text is None:
        return ProgramRun("The program returned no answer.", tracer.trace(), tracer.answered(), "unreadable", None)
    return ProgramRun(text, tracer.trace(), tracer.answered(), None, None)


def _failed(tracer: "Tracer", error: BaseException) -> ProgramRun:
    # A model call that failed is the root cause, whatever the program made of it.
    cause = next((lost for lost in tracer.unanswered() if isinstance(lost, Exception)), None)
    failure = Failure.of(cause or error)
    problem = stopped_short(error) or ("unreadable" if _UNREADABLE.intersection(failure.kinds) else None)
    if problem and cause is None:
        return ProgramRun(clip(str(error)), tracer.trace(), tracer.answered(), problem, None)
    return ProgramRun("", tracer.trace(), tracer.answered(), None, failure)


def _is_a(program: object, kind: str) -> bool:
    """By name, since importing LangGraph to ask takes a second."""
    return any(base.__name__ == kind and base.__module__.startswith("lang") for base in type(program).__mro__)


def _wait(work: Coroutine[Any, Any, T]) -> T:
    with _starting_loop:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(work, loop).result()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop a process, never closed: a program's HTTP clients stay bound to the loop that first used them."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="evoke-programs", daemon=True).start()
    return loop
