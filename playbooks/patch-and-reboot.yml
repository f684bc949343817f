---
# s3fleet maintenance all --playbook patch-and-reboot.yml
# It always reboots: the host is out anyway, and not every system says when it needs to.
- name: Patch and reboot
  hosts: all
  serial: 1
  become: true
  gather_subset: [min]
  tasks:
    - name: Check that this playbook suits the host
      ansible.builtin.assert:
        that:
          - ansible_facts.pkg_mgr in ["apt", "dnf", "dnf5"]
          - not (ansible_connection | default("ssh")).endswith("local")
        fail_msg: This playbook needs apt or dnf, and does not patch the machine that runs it.
        quiet: true

    - name: Upgrade the packages with apt
      ansible.builtin.apt:
        update_cache: true
        upgrade: safe  # installs new kernels, and removes nothing
        lock_timeout: 600  # unattended-upgrades may be at work
      when: ansible_facts.pkg_mgr == "apt"

    - name: Upgrade the packages with dnf
      ansible.builtin.dnf:
        name: "*"
        state: latest
        update_only: true
        update_cache: true
      when: ansible_facts.pkg_mgr != "apt"

    - name: Reboot
      ansible.builtin.reboot:
        reboot_timeout: 1200
