---
# One task, whatever the number of tenants: each host gets one request that covers them all.
- name: Change the hosts
  hosts: all
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  become: true
  tasks:
    - name: Carry out this host's request
      s3fleet_host:
