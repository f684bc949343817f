---
# One task, whatever the number of tenants: each request covers them all, and the task stays for the next.
- name: Change the hosts
  hosts: all
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  become: true
  tasks:
    - name: Carry out this host's requests
      s3fleet_host:
