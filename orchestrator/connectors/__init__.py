"""How the host code is reached: over an SSH session, through Ansible, or in a child process."""
