"""From what the hosts have to a goal: steps for the rollout, and changes for people."""
