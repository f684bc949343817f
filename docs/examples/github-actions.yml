# Save as .github/workflows/s3fleet.yml, in the repository that holds fleet.yml.
#
# A branch can edit this file, so the repository's settings must keep the secrets from it:
# 1. Protect `main`, so that it changes only by reviewed pull requests.
# 2. Create the environment `production`, and limit its deployment branches to `main`.
# 3. Add SSH_KEY and S3FLEET_PASSPHRASE to that environment, and not to the repository or organization.
name: s3fleet

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

# One deploy at a time, never cancelled halfway. Other runs wait for nothing.
concurrency:
  group: s3fleet-${{ github.event_name == 'push' && 'deploy' || github.run_id }}
  cancel-in-progress: false

env:
  # Replace with the repository and the tag or commit that you install from.
  S3FLEET_SOURCE: git+https://git.example.com/YOUR-GROUP/s3fleet.git@YOUR-TAG

jobs:
  validate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest # never the runner that deploys
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install s3fleet
        run: pip install "$S3FLEET_SOURCE"
      - name: Validate
        run: s3fleet validate

  # A secret that this job sees, outside the environment, is one that every branch can read.
  confined:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    env:
      EXPOSED: ${{ secrets.SSH_KEY != '' || secrets.S3FLEET_PASSPHRASE != '' }}
    steps:
      - name: Refuse secrets that every branch can read
        if: env.EXPOSED == 'true'
        run: |
          echo "::error::Move SSH_KEY and S3FLEET_PASSPHRASE to the environment production, and replace them."
          exit 1

  fleet:
    if: github.event_name != 'pull_request' && github.ref == 'refs/heads/main'
    needs: confined
    environment: production
    runs-on: ubuntu-latest # or your own runner: it must reach the hosts over SSH
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install s3fleet
        run: pip install "$S3FLEET_SOURCE"
      - name: Install the SSH key
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
        run: |
          umask 077
          mkdir -p ~/.ssh
          printf '%s\n' "$SSH_KEY" | tr -d '\r' > ~/.ssh/id_ed25519

      - name: Deploy, then smoke
        if: github.event_name == 'push'
        env:
          S3FLEET_PASSPHRASE: ${{ secrets.S3FLEET_PASSPHRASE }}
        run: |
          s3fleet deploy --yes --frozen
          s3fleet smoke --junit smoke.xml
      - name: Keep the smoke report
        if: always() && hashFiles('smoke.xml') != ''
        uses: actions/upload-artifact@v4
        with:
          name: smoke
          path: smoke.xml

      - name: Check for drift
        if: github.event_name == 'schedule'
        env:
          S3FLEET_PASSPHRASE: ${{ secrets.S3FLEET_PASSPHRASE }}
        run: s3fleet plan --check
