"""The Ansible module. A package, so that type checkers can tell it from the host code of the same name."""
