"""The manual of `status`, and its options. The action plugin of that name does the work."""

DOCUMENTATION = r"""
module: status
short_description: Report the state of s3fleet's tenants
description:
  - Does what C(s3fleet status) does, and never reports a change.
  - A tenant that is unwell gives a warning and makes RV(healthy) false. The task fails only if the fleet
    cannot be examined.
extends_documentation_fragment:
  - s3fleet.storage.fleet
  - s3fleet.storage.fleet.module
options:
  usage:
    description: Add each tenant's usage of the last 30 days.
    type: bool
    default: false
attributes:
  check_mode:
    description: It works the same in check mode.
    support: full
  diff_mode:
    description: Nothing changes, so there is no difference to show.
    support: full
  async:
    description: The task cannot run in the background.
    support: none
"""

EXAMPLES = r"""
- name: Wait until acme is well
  s3fleet.storage.status:
    spec: storage/fleet.yml
    tenants: [acme]
  register: fleet
  until: fleet.healthy
  retries: 10
"""

RETURN = r"""
healthy:
  description: Whether C(s3fleet status) would exit 0.
  returned: always
  type: bool
tenants:
  description: By name, each tenant's keys of C(s3fleet status --json).
  returned: always
  type: dict
  sample:
    acme: {state: healthy, endpoint: "https://node1:9000", warnings: []}
errors:
  description: What is wrong. Each has C(where), C(problem), C(fix) and a stable C(code).
  returned: always
  type: list
  elements: dict
"""
