"""The half of the Ansible module that runs on the controller."""
