"""The manual of `deploy`, and its options. The action plugin of that name does the work."""

DOCUMENTATION = r"""
module: deploy
short_description: Make the hosts match an s3fleet spec
description:
  - Does what C(s3fleet deploy --yes) does, and so also proves that each tenant serves S3.
  - It reports a change only if a host, a tenant, the lock file or the secrets changed.
  - Keep C(fleet.lock) and C(fleet.secrets/), which it writes beside the spec.
extends_documentation_fragment:
  - s3fleet.storage.fleet
  - s3fleet.storage.fleet.changing
  - s3fleet.storage.fleet.module
options:
  allow_downtime:
    description: Consent to changes that need an outage. Without it they fail the task, with nothing changed.
    type: bool
    default: false
  allow_revert:
    description: Consent to bringing back access that a later deploy took away.
    type: bool
    default: false
  frozen:
    description: Fail rather than write the lock file or the secrets. Use it where those would not be kept.
    type: bool
    default: false
  batch:
    description: The number of tenants to change at once, after the first.
    type: int
attributes:
  check_mode:
    description: Does what C(s3fleet plan) does, and warns of an outage that lacks consent.
    support: full
  diff_mode:
    description: Lists each tenant's changes and how its files differ, with secrets masked.
    support: full
  async:
    description: The task cannot run in the background.
    support: none
"""

EXAMPLES = r"""
- name: Deploy every tenant
  s3fleet.storage.deploy:
    spec: storage/fleet.yml

- name: Upgrade one tenant, which takes an outage
  s3fleet.storage.deploy:
    spec: storage/fleet.yml
    tenants: [acme]
    allow_downtime: true
    passphrase: "{{ vault_fleet_passphrase }}"
"""

RETURN = r"""
tenants:
  description: By name, each tenant's keys of C(s3fleet deploy --json), or in check mode of C(plan --json).
  returned: always
  type: dict
  sample:
    acme:
      endpoint: https://node1:9000
      changes: [{host: null, what: create bucket logs, disruption: none, reversible: true}]
      disruption: none
      result: done
services:
  description: The same for the edge.
  returned: when the fleet has an edge
  type: dict
wrote:
  description: The lock file or the secrets changed, so commit them.
  returned: when they did
  type: bool
errors:
  description: Each has C(where), C(problem), C(fix) and a stable C(code).
  returned: always
  type: list
  elements: dict
"""
