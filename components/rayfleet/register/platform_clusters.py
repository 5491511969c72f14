"""Shows a policy pack the clusters that a stack takes from its bases or from its platform.

A pack gets the stack's own config, but not what the program read from a file or another stack. It
does see a component's outputs, and a change of those is no step of a deploy.
"""

import json

import pulumi

from rayfleet.load.loaded import LoadedStack, sections_of

TYPE = "rayfleet:index:PlatformClusters"
OUTPUT = "clusters"


def register_platform_clusters(platform: LoadedStack) -> None:
    """As text, because the engine drops nulls from a map."""
    clusters = json.dumps(sections_of(platform.document)["clusters"], sort_keys=True)
    pulumi.ComponentResource(TYPE, "platform").register_outputs({OUTPUT: clusters})
