# Save as .gitlab-ci.yml, in the repository that holds fleet.yml, and add a nightly pipeline schedule.
#
# A branch can edit this file, so the project's settings must keep the secrets from it:
# 1. Protect the default branch, so that it changes only by reviewed merge requests.
# 2. Add the CI/CD variables S3FLEET_PASSPHRASE (masked) and SSH_KEY (of type File), and mark both Protected.
variables:
  # Replace with the repository and the tag or commit that you install from.
  S3FLEET_SOURCE: git+https://git.example.com/YOUR-GROUP/s3fleet.git@YOUR-TAG

default:
  image: python:3.12 # has git and ssh
  before_script:
    - pip install "$S3FLEET_SOURCE"

.on-hosts: # the runner must reach the hosts over SSH; mark your own runner Protected too
  before_script:
    - pip install "$S3FLEET_SOURCE"
    - install -d -m 700 ~/.ssh
    - (umask 077; { tr -d '\r' < "$SSH_KEY"; echo; } > ~/.ssh/id_ed25519)

validate:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - s3fleet validate

# It runs only if a branch that is not protected can read a secret.
confined:
  stage: test
  rules:
    - if: $CI_COMMIT_REF_PROTECTED != "true" && ($SSH_KEY || $S3FLEET_PASSPHRASE)
  before_script: []
  script:
    - echo "Mark both secret variables Protected, and replace them."
    - exit 1

deploy:
  extends: .on-hosts
  stage: deploy
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true"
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
  extends: .on-hosts
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true"
  script:
    - s3fleet plan --check
