---
# Carries one request to each host. A request covers all of a host's tenants.
- name: Change the hosts
  hosts: "{{ s3fleet_jobs | default({}) | list }}"
  gather_facts: false
  strategy: ansible.builtin.linear
  any_errors_fatal: false
  become: true
  # These outrank the inventory and ansible.cfg. Where a setting has two names, the last one counts.
  vars:
    s3fleet: "{{ s3fleet_jobs[inventory_hostname] }}"
    ansible_connection: "{{ s3fleet.connection }}"
    ansible_python_interpreter: "{{ s3fleet.python }}"
    ansible_become: "{{ s3fleet.become }}"
    ansible_become_user: root
    ansible_sudo_user: root
    ansible_su_user: root
    ansible_pipelining: "{{ s3fleet.pipelining }}"  # keeps the request off both disks
    ansible_ssh_pipelining: "{{ s3fleet.pipelining }}"
    ansible_ssh_host: "{{ s3fleet.destination }}"
    ansible_ssh_args: "{{ s3fleet.ssh_args }}"  # the user's own are among them
    ansible_ssh_common_args: ""
    ansible_ssh_extra_args: ""
    ansible_ssh_host_key_checking: true
    ansible_ssh_transfer_method: piped
    ansible_ssh_use_tty: true
    ansible_ssh_retries: 0
    ansible_ssh_verbosity: 0
  tasks:
    - name: Send the file that goes with the request
      ansible.builtin.copy:
        src: "{{ s3fleet.file }}"
        dest: "{{ s3fleet.payload }}"
        mode: "0600"
        decrypt: false
      when: s3fleet.file is not none
      vars:
        ansible_remote_tmp: /var/tmp  # so that it is written once, and a small home is no obstacle

    - name: Carry out the request
      s3fleet_host:
        request: "{{ s3fleet.request }}"
        payload: "{{ s3fleet.payload or omit }}"
