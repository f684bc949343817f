# Save as .gitlab-ci.yml, in the repository that holds fleet.yml, and add a nightly pipeline schedule.
# CI/CD variables: S3FLEET_PASSPHRASE (masked) and SSH_KEY (of type File).
variables:
  # Replace with the repository and the tag or commit that you install from.
  S3FLEET_SOURCE: git+https://git.example.com/YOUR-GROUP/s3fleet.git@YOUR-TAG

default:
  image: python:3.12 # has git and ssh; the runner must reach the hosts over SSH
  before_script:
    - pip install "$S3FLEET_SOURCE"
    - install -d -m 700 ~/.ssh
    - (umask 077; { tr -d '\r' < "$SSH_KEY"; echo; } > ~/.ssh/id_ed25519)

plan:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - s3fleet plan

deploy:
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: s3fleet # one deploy at a time
  environment: production # lets "Prevent outdated deployment jobs" keep them in order
  interruptible: false
  script:
    - s3fleet deploy --yes --frozen
    - s3fleet smoke --junit smoke.xml
  artifacts:
    when: always
    reports:
      junit: smoke.xml

drift:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - s3fleet plan --check
