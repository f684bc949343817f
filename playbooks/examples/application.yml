---
# Copy this beside your fleet.yml. It gives the hosts of the group `app` the keys of acme's user `app`.
- name: Connect the application to its storage
  hosts: app
  gather_facts: false
  become: true
  tasks:
    - name: Look the keys up once
      ansible.builtin.set_fact:
        s3: "{{ lookup('s3fleet.storage.credentials', 'acme', user='app', spec='fleet.yml') }}"
      run_once: true
      no_log: true

    - name: Make the application's folder
      ansible.builtin.file:
        path: /etc/app
        state: directory
        mode: "0755"

    - name: Trust the tenant's CA
      ansible.builtin.copy:
        content: "{{ s3.ca_certificate }}"
        dest: /etc/app/s3-ca.pem
        mode: "0644"
      when: s3.ca_certificate is not none

    - name: Write the settings that AWS clients read
      ansible.builtin.copy:
        content: |
          AWS_ENDPOINT_URL={{ s3.endpoint | quote }}
          AWS_DEFAULT_REGION={{ s3.region | quote }}
          AWS_ACCESS_KEY_ID={{ s3.access_key | quote }}
          AWS_SECRET_ACCESS_KEY={{ s3.secret_key | quote }}
          {% if s3.ca_certificate %}
          AWS_CA_BUNDLE=/etc/app/s3-ca.pem
          {% endif %}
        dest: /etc/app/s3.env
        mode: "0600"
      no_log: true
