---
# Copy this beside your fleet.yml. To see the plan first: ansible-playbook deploy.yml --check --diff
- name: Deploy the object storage
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Make the hosts match the spec
      s3fleet.storage.deploy:
        spec: fleet.yml

    - name: Check that every tenant is well
      s3fleet.storage.status:
        spec: fleet.yml
      register: fleet
      failed_when: not fleet.healthy
      when: not ansible_check_mode
