name: fuzzcall
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  fuzzcall:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Write the repository that holds fuzzcall, and a commit of it.
      - uses: OWNER/fuzzcall@COMMIT
        with:
          engine: vllm@.
