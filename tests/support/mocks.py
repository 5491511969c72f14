"""Runs a program against Pulumi's mocks: a stand-in for the engine, with no provider behind it."""

import asyncio
import contextvars
from dataclasses import dataclass

import pulumi
from pulumi.runtime import mocks, rpc

from rayfleet.graph.stack import stack_graph
from rayfleet.register.graph import register_graph


@dataclass
class Registered:
    urn: str
    type: str
    name: str
    inputs: dict
    request: object

    @property
    def is_object(self):
        return self.type.startswith("kubernetes:") and "apiVersion" in self.inputs

    @property
    def dependencies(self):
        return set(self.request.dependencies)


class EchoMocks(mocks.Mocks):
    def new_resource(self, args):
        answered = {"value": args.inputs["wanted"]} if args.typ.endswith(":Revision") else {}
        return f"{args.name}-id", args.inputs | answered

    def call(self, args):
        raise AssertionError(f"unexpected lookup {args.token}")


class _Recorder(mocks.MockMonitor):
    def __init__(self, answers):
        super().__init__(answers)
        self.registered = []

    def make_urn(self, parent, type_, name):
        """As the engine does: the mocks' own keeps only the nearest parent's type."""
        parent_types = parent.split("::")[2] if parent else "pulumi:pulumi:Stack"
        types = type_ if parent_types == "pulumi:pulumi:Stack" else f"{parent_types}${type_}"
        return f"urn:pulumi:test::rayfleet::{types}::{name}"

    def RegisterResource(self, request):
        response = super().RegisterResource(request)
        if request.type != "pulumi:pulumi:Stack":
            inputs = rpc.deserialize_properties(request.object)
            self.registered.append(
                Registered(response.urn, request.type, request.name, inputs, request)
            )
        return response


def registered_by(program, answers=None):
    """Every resource that `program()` registers, by URN and in that order: threads race to it."""
    recorder = _Recorder(answers or EchoMocks())

    def run():
        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        try:
            pulumi.runtime.settings.reset_options()
            pulumi.runtime.set_mocks(recorder.mocks, "rayfleet", "test", False, monitor=recorder)
            pulumi.runtime.test(lambda: program() and None)()
        except Exception:
            # Each Output that follows from the failed one would report it again, at exit.
            loop.set_exception_handler(lambda *_: None)
            raise
        finally:
            loop.close()
            asyncio.set_event_loop(None)

    contextvars.Context().run(run)
    resources = {resource.urn: resource for resource in recorder.registered}
    assert len(resources) == len(recorder.registered), "two resources share a URN"
    return dict(sorted(resources.items()))


def register_stack(spec, secrets=None):
    return register_graph(stack_graph(spec), secrets)
