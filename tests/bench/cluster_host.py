"""Host a loopback Ray cluster whose nodes cannot see the folders given as arguments.

It prints the head's address, then obeys lines of JSON: the arguments of a node to add, whose
raylet's process id it prints, or that id to kill the node. It ends with its input.
"""

import json
import os
import subprocess
import sys

from ray.cluster_utils import Cluster

from bench.execution.private.ray_internals import loopback_settings
from bench.execution.private.start import short_temp_dir

# Notice a dead node within a few seconds, and not half a minute.
HEALTH = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 500,
    "health_check_failure_threshold": 4,
}


def main():
    for folder in sys.argv[1:]:
        subprocess.run(["mount", "-t", "tmpfs", "hidden", folder], check=True)
    with loopback_settings(), short_temp_dir() as folder:
        os.environ["RAY_TMPDIR"] = folder
        head = {"num_cpus": 0, "_system_config": HEALTH}
        cluster, nodes = Cluster(initialize_head=True, head_node_args=head), {}
        try:
            print(json.dumps(cluster.address), flush=True)
            for command in map(json.loads, sys.stdin):
                if isinstance(command, dict):
                    node = cluster.add_node(**command)
                    command = node.all_processes["raylet"][0].process.pid
                    nodes[command] = node
                else:
                    cluster.remove_node(nodes.pop(command), allow_graceful=False)
                print(json.dumps(command), flush=True)
        finally:
            cluster.shutdown()


if __name__ == "__main__":
    main()
