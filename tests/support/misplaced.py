"""Ways to lose the Ray section of tests/edits/section-outside-config/old.yaml, its last."""

import textwrap

HEADER = "  rayfleet:ray:\n"


def renamed(key):
    return lambda text: text.replace(HEADER, f"  {key}:\n")


def moved(above, indent):
    def edit(text):
        before, _, body = text.partition(HEADER)
        return before + above + textwrap.indent(textwrap.dedent(HEADER + body), " " * indent)

    return edit


def jobs_at(indent):
    def edit(text):
        before, _, body = text.rpartition("    jobs:\n")
        return f"{before}{' ' * indent}jobs:\n{body}"

    return edit


MEANT = "Did you mean 'rayfleet:ray'?"
MISTAKES = {
    "outside config": (moved("", 0), "Put it directly under `config:`."),
    "in the section above": (moved("", 4), "It is inside rayfleet:volcano."),
    "in a workload": (moved("", 6), "It is inside rayfleet:volcano.jobs."),
    "under a provider": (moved("  aws:defaultTags:\n", 4), "It is inside aws:defaultTags."),
    "under environment": (moved("environment:\n  imports: []\n", 2), "It is inside environment."),
    "under another key": (moved("workloads:\n", 2), "It is inside workloads."),
    "under a second config": (moved("Config:\n", 2), "Move its keys under `config:`."),
    "config twice": (moved("config:\n", 2), "duplicate key 'config'"),
    "section twice": (lambda text: f"{text}{HEADER}    clusters: {{}}\n", "duplicate key"),
    "misspelt config": (lambda text: text.replace("config:", "confg:"), "Did you mean 'config'?"),
    "---": (moved("---\nconfig:\n", 2), "Pulumi would ignore this one"),
    "no prefix": (renamed("ray"), MEANT),
    "misspelt prefix": (renamed("rayflet:ray"), MEANT),
    "both misspelt": (renamed("rayflete:rays"), MEANT),
    "capital": (renamed("RayFleet:ray"), MEANT),
    "hyphen in the prefix": (renamed("ray-fleet:ray"), MEANT),
    "dot": (renamed("rayfleet.ray"), MEANT),
    "underscore": (renamed("rayfleet_ray"), MEANT),
    "space": (renamed("rayfleet :ray"), MEANT),
    "wide colon": (renamed("rayfleet\uff1aray"), MEANT),
    "the project's prefix": (renamed("platform:ray"), MEANT),
    "prefix as a map": (
        lambda text: text.replace(HEADER, "  rayfleet:\n   ray:\n"),
        "Write each section as one key",
    ),
    "jobs dedented": (jobs_at(2), "Indent it under rayfleet:ray."),
    "jobs at the margin": (jobs_at(0), "Indent it under rayfleet:ray."),
    "a job dedented": (
        lambda text: text.replace("      rj:", "      other: {}\n  rj:"),
        "Indent it under rayfleet:ray.jobs.",
    ),
}
