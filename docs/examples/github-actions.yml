# Save as .github/workflows/s3fleet.yml, in the repository that holds fleet.yml.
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
  fleet:
    # Pull requests from forks get no secrets.
    if: github.event_name != 'pull_request' || github.event.pull_request.head.repo.full_name == github.repository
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

      - name: Plan
        if: github.event_name == 'pull_request'
        env:
          S3FLEET_PASSPHRASE: ${{ secrets.S3FLEET_PASSPHRASE }}
        run: s3fleet plan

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
