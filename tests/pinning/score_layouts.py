"""Prints the faults that a yardstick finds in the layouts of `hpcrun plan`, then how many layouts it scored.

Usage: score_layouts.py YARDSTICK_FOLDER HPCRUN TOPOLOGY.xml...
"""
import json
import subprocess
import sys

sys.path.insert(0, sys.argv[1])
from pinning import Node, cpu_list

scored = 0
for xml in sys.argv[3:]:
    node = Node(xml)
    for ranks, width in node.shapes():
        plan = subprocess.check_output(
            [sys.argv[2], "plan", "--topology", xml, "-N1", f"-n{ranks}", f"-c{width}", "--format", "json"])
        layout = [cpu_list(rank["cpus"]) for rank in json.loads(plan)["ranks"]]
        fault = node.fault(layout, ranks, width) or any(len(cpus) != width for cpus in layout) and "wrong size"
        if fault:
            print(f"{xml}: {ranks} x {width}: {fault}")
        scored += 1
print(scored)
