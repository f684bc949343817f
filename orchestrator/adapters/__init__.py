"""The outside world: Ansible, SSH, S3, admin APIs and downloads."""
