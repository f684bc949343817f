"""Callbacks that Ansible loads from beside the playbook."""
