---
# An execution environment for AWX. NOT RUN: it has been neither built nor tried in AWX.
#
# Put s3fleet's wheel beside this file (`pip wheel --no-deps CHECKOUT`), then:
#   ansible-builder build --tag s3fleet-ee
# A job's folder is thrown away, so commit what `s3fleet lock` writes, and deploy with `frozen: true`.
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<3
  ansible_runner:
    package_pip: ansible-runner>=2.4,<3
  system:
    - openssh-clients [platform:rpm]

additional_build_files:
  - src: s3fleet-*.whl
    dest: wheels

additional_build_steps:
  append_final:
    # The wheel has the collection in it.
    - COPY _build/wheels /tmp/wheels
    - RUN $PYCMD -m pip install --no-cache-dir /tmp/wheels/*.whl
