#!/usr/bin/python
"""Hands one request to the host code."""

from __future__ import annotations

import base64
import json
import os
import sys

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: s3fleet_host
short_description: Carry out one s3fleet request on a host
description: Only converge.yml uses it.
options:
  request:
    description: JSON in base64, so that Ansible neither templates it nor masks parts of the reply.
    type: str
  payload:
    description: A file on the host that the request reads. It is deleted.
    type: path
"""


def main() -> None:
    module = AnsibleModule(
        {"request": {"type": "str", "no_log": True}, "payload": {"type": "path"}}, no_log=True
    )
    if sys.hexversion < 0x03090000:
        module.fail_json(msg="s3fleet requires Python 3.9")
    from ansible.module_utils.s3fleet_host.dispatch import handle

    request = json.loads(base64.b64decode(module.params["request"]))
    if module.params["payload"]:
        with open(module.params["payload"], "rb") as payload:
            os.unlink(payload.name)
            reply = handle(request, payload)
    else:
        reply = handle(request)
    # Another alphabet than the request's, or an echo of the request would be masked.
    module.exit_json(reply=json.dumps(reply).encode().hex())


if __name__ == "__main__":
    main()
