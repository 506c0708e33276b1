"""`python -m agent_reach` is the `agent-reach` command."""

from agent_reach.cli import main

main()
