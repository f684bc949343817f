---
requires_ansible: ">=2.19.0"
action_groups:
  fleet: [deploy, status]
