"""The public surface as plain JSON: names, signatures, commands, flags, report keys, nodes and routes."""

import inspect
from typing import get_args

import typer

import surefoot
import surefoot.testing
import surefoot.ui
from surefoot.cli.main import app
from surefoot.types import passages, report


def parameters(function):
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "default": None if each.default is each.empty else shown(each.default),
        }
        for each in inspect.signature(function).parameters.values()
    ]


def shown(default):
    return getattr(default, "__name__", None) or repr(default)


def callables():
    """Each public function and class, and the methods of the objects that they give."""
    found = {}
    for module in (surefoot, surefoot.testing, surefoot.ui):
        found |= {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
    runs = type(surefoot.open_runs("runs"))
    for owner in (surefoot.Facts, surefoot.Limits, surefoot.Retriever, surefoot.testing.ScriptedModel, runs):
        names = [name for name in vars(owner) if not name.startswith(("_", "model_"))]
        found |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in names}
    return {
        name: parameters(value)
        for name, value in found.items()
        if callable(value) and not (isinstance(value, type) and issubclass(value, Exception))
    }


def commands(command, path=""):
    flags = [name for each in command.params for name in (*each.opts, *each.secondary_opts)]
    found = {path.strip(): flags}
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def routes():
    paths = surefoot.ui.create_app(surefoot.build_agent()).openapi()["paths"]
    return [f"{method.upper()} {path}" for path, methods in paths.items() for method in methods]


def surface():
    shapes = (report.Report, report.CallRecord, report.Metrics, report.ModelCall, report.StepRecord, passages.Citation)
    graphs = {"agent": surefoot.build_agent(), "rag": surefoot.build_rag(), "distill": surefoot.build_distiller()}
    return {
        "signatures": callables(),
        "names": {
            "surefoot": surefoot.__all__,
            "surefoot.testing": surefoot.testing.__all__,
            "routes": routes(),
            "stop reasons": get_args(report.StopReason),
            "outcomes": get_args(report.Outcome),
            **{f"keys of {shape.__name__}": list(shape.__annotations__) for shape in shapes},
            **{f"nodes of {name}": list(graph.nodes) for name, graph in graphs.items()},
            **{f"output of {name}": graph.output_channels for name, graph in graphs.items()},
            **{f"flags of surefoot {name}": flags for name, flags in commands(typer.main.get_command(app)).items()},
        },
    }
