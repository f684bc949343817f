"""Hands a tenant's endpoint and keys to a play."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display

from ..plugin_utils.api import call

DOCUMENTATION = r"""
name: credentials
short_description: Look up the endpoint and keys of an s3fleet tenant
description:
  - Gives what C(s3fleet credentials --format json) does, and the text of the CA bundle.
  - The keys are secret, and Ansible shows what a task is given. Put C(no_log) on each task that uses them.
extends_documentation_fragment:
  - s3fleet.storage.fleet
options:
  _terms:
    description: The tenants' names.
    required: true
  user:
    description: One of the tenant's users. Without it you get the root keys.
    type: str
  direct:
    description: Give the tenant's dedicated port, though it is published at the edge.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Look the keys up once
  ansible.builtin.set_fact:
    s3: "{{ lookup('s3fleet.storage.credentials', 'acme', user='app', spec='storage/fleet.yml') }}"
  run_once: true
  no_log: true
"""

RETURN = r"""
_raw:
  description: A mapping for each tenant.
  type: list
  elements: dict
  contains:
    endpoint: {description: The URL for clients., type: str}
    endpoints: {description: The URL of each node., type: list, elements: str}
    access_key: {description: The access key., type: str}
    secret_key: {description: The secret key., type: str}
    region: {description: The region to sign for., type: str}
    ca_bundle:
      description: The CAs to trust, as a file on the machine that runs Ansible. Null where public ones serve.
      type: str
    ca_certificate: {description: The text of that file, type: str}
"""


class LookupModule(LookupBase):  # type: ignore[misc]
    def run(self, terms: list[str], variables: dict[str, Any], **given: Any) -> list[dict[str, Any]]:
        self.set_options(direct=given)
        options = {name: value for name, value in self.get_options().items() if name != "_terms"}
        # A misspelt or empty `user` must not mean the root keys.
        if unknown := sorted(given.keys() - options.keys()):
            raise AnsibleLookupError(f"It has no option {unknown[0]}. It has {', '.join(sorted(options))}.")
        if "user" in given and not given["user"]:
            raise AnsibleLookupError("`user` is empty. Name a user, or leave it out for the root keys.")
        if not terms or not all(isinstance(term, str) for term in terms):
            raise AnsibleLookupError("Name the tenant, as in lookup('s3fleet.storage.credentials', 'acme').")
        folders, found = variables.get("ansible_search_path") or [self.get_basedir(variables)], []
        for tenant in terms:
            reply = call("credentials", {**options, "tenant": tenant}, self._loader, folders)
            if reply.get("failed"):
                raise AnsibleLookupError(reply["msg"])
            for warning in reply.pop("warnings"):
                Display().warning(warning)
            found.append(reply)
        return found
