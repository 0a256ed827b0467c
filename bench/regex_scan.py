"""The yardstick: decode a whole release, and print the first model named after each agent type."""

import re
import sys

with open(sys.argv[1], "rb") as release:
    source = release.read().decode(errors="replace")
for agent in re.finditer(r'agentType:"([\w-]+)"', source):
    print(agent[1], *re.findall(r'model:"?([\w-]+)', source[agent.end() : agent.start() + 900])[:1])
