"""`maintenance`: one step for one host, or a playbook on each host in turn."""
