name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    services:
      postgres:
        image: postgres:15
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 2s --health-retries 30
    env:
      TEST_DATABASE_URL: postgresql://postgres@127.0.0.1:5432/postgres
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: requirements.lock
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Install the programs that the tests use
        run: |
          "$RUNNER_TEMP/bin/micromamba" create --yes --prefix "$RUNNER_TEMP/programs" -c conda-forge llama.cpp
          ln -s "$RUNNER_TEMP/programs/bin/llama-server" "$RUNNER_TEMP/bin/"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
          sudo apt-get update && sudo apt-get install --yes --no-install-recommends poppler-utils r-cran-lme4
          # The runner's image has Chromium, Firefox, geckodriver and nginx.
      - run: make test
      - run: make demo
