"""A Hadoop client's configuration files."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

from rayfleet.spec.storage import HdfsSpec

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'


def hadoop_files(specs: Sequence[HdfsSpec]) -> dict[str, str]:
    """One configuration for all the stores, since a client reads one. The first is the default."""
    scheme, _, rest = specs[0].uri.partition("://")
    core = {"fs.defaultFS": f"{scheme}://{rest.partition('/')[0]}"}
    hdfs: dict[str, str] = {}
    for spec in specs:
        core |= spec.core_site
        hdfs |= spec.hdfs_site
    return {"core-site.xml": _xml(core), "hdfs-site.xml": _xml(hdfs)}


def hadoop_clashes(first: HdfsSpec, second: HdfsSpec) -> Iterator[str]:
    """The keys and properties on which two stores of one workload contradict each other."""
    if first.config_map != second.config_map:
        yield "configMap"
    ours, theirs = (
        {"user": one.user, "hadoopHome": one.hadoop_home, "javaHome": one.java_home}
        | one.core_site
        | one.hdfs_site
        for one in (first, second)
    )
    yield from (
        key for key, value in ours.items() if value and theirs.get(key) not in (None, value)
    )


def _xml(properties: Mapping[str, str]) -> str:
    lines = [
        f"  <property><name>{name}</name><value>{escape(value, quote=False)}</value></property>\n"
        for name, value in sorted(properties.items())
    ]
    return f"{_DECLARATION}\n<configuration>\n{''.join(lines)}</configuration>\n"
