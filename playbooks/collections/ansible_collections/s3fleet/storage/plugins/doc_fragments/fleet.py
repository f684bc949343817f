"""Shared options. Each one in DOCUMENTATION and CHANGING goes to `s3fleet.open` under its own name."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  spec:
    description:
      - The spec, on the machine that runs Ansible.
      - A relative path is looked up like the C(src) of M(ansible.builtin.copy), in the role and then beside
        the playbook.
    type: str
    default: fleet.yml
  inventory:
    description:
      - An inventory to use instead of the spec's. A relative path starts at the playbook's folder.
      - The play's own inventory is not used unless you name it here.
    type: str
  passphrase:
    description:
      - The passphrase of the fleet's secrets. It is never shown.
      - By default it comes from E(S3FLEET_PASSPHRASE), Ansible's vault password file, or the file that
        s3fleet generated.
    type: str
  forks:
    description: The number of hosts to work on at once. The default is the command's.
    type: int
requirements:
  - s3fleet, installed beside Ansible or with its command on E(PATH)
author: The s3fleet project
"""

    CHANGING = r"""
options:
  timeout:
    description: The seconds that a server gets to pass each probe. The default is the command's.
    type: float
  wait:
    description: The seconds for which to queue behind other runs. By default the task fails at once.
    type: float
"""

    MODULE = r"""
options:
  tenants:
    description: Names or globs. Leave it out for all tenants; an empty list is refused.
    type: list
    elements: str
notes:
  - It runs on the machine that runs Ansible, as that user, whatever the play's hosts and C(become) are.
    Use C(run_once) in a play that has several hosts.
  - Of the play's C(ANSIBLE_*) variables, s3fleet gets only those for the vault and for finding collections.
    Give it others with the task's C(environment).
"""
