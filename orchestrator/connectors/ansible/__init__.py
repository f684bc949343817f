"""The connector that runs a playbook for each request, through ansible-runner."""
