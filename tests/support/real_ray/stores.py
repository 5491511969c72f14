"""The servers behind the examples' stores, in Ray's network: moto for S3, and real HDFS."""

import os
import sys

from tests.support import s3
from tests.support.real_ray.network import LOOPBACK

_NAME_NODE_PORT, _DATA_NODE_PORT = 8020, 9864


def start_s3(ray):
    """Returns a client."""
    ray.start("moto", [sys.executable, "-m", "moto.server", "-H", LOOPBACK, "-p", s3.PORT])
    ray.wait_for(lambda: ray.network.answers(s3.PORT, "/"))
    client = s3.client(f"http://{LOOPBACK}:{ray.network.publish(s3.PORT)}")
    client.create_bucket(Bucket=s3.BUCKET)
    return client


def start_hdfs(ray, image):
    """A NameNode and a DataNode. Returns a function that runs `hdfs dfs` with its arguments."""
    folder = ray.folder / "hdfs"
    folder.mkdir()
    settings = {
        "fs.defaultFS": f"hdfs://{LOOPBACK}:{_NAME_NODE_PORT}",
        "hadoop.tmp.dir": folder,
        "dfs.replication": 1,
    }
    properties = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in settings.items()
    )
    (folder / "core-site.xml").write_text(f"<configuration>{properties}</configuration>")
    path = [folder, image.prefix / "hadoop" / "*", image.packages / "pyspark" / "jars" / "*"]
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(map(str, path))]
    name_node = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
    ray.run([*name_node, "-format"], with_token=False)
    ray.start("namenode", name_node)
    ray.start("datanode", [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"])

    def shell(*arguments, check=True):
        command = [*java, "org.apache.hadoop.fs.FsShell", *arguments]
        return ray.run(command, with_token=False, check=check)

    ray.wait_for(lambda: ray.network.answers(_DATA_NODE_PORT, "/jmx"))
    return shell
