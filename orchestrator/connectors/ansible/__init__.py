"""Runs Ansible, always in a child process."""
