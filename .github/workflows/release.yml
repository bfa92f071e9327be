name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Built on Debian 12, so that it loads with a glibc as old as that.
          - { os: ubuntu-24.04, container: "rust:1.95-bookworm", name: Linux, clap_validator: ubuntu, task: bundle, pluginval: pluginval, wrap: xvfb-run -a }
          - { os: windows-2025, name: Windows, clap_validator: windows, task: bundle, pluginval: pluginval.exe }
          - { os: macos-latest, name: macOS, clap_validator: macos-universal, task: bundle-universal, pluginval: pluginval.app/Contents/MacOS/pluginval }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - if: matrix.name == 'macOS'
        run: rustup target add aarch64-apple-darwin x86_64-apple-darwin
      - if: matrix.name == 'Linux'
        run: apt-get update && apt-get install -y cmake gh xvfb xauth libgl1 libgl1-mesa-dri libx11-xcb1 libxcursor1 libxkbcommon-x11-0 libasound2
      # The paced tests follow the wall clock, which a shared runner does not keep to.
      - run: "cargo test --locked --workspace -- --skip paced::"
      - run: cargo xtask ${{ matrix.task }} ormia-plugin --release
      - name: Build the command
        if: matrix.name != 'macOS'
        run: |
          cargo build --locked --release --package ormia
          cp target/release/ormia${{ matrix.name == 'Windows' && '.exe' || '' }} target/bundled/
      - name: Build the universal command
        if: matrix.name == 'macOS'
        run: |
          cargo build --locked --release --package ormia --target aarch64-apple-darwin --target x86_64-apple-darwin
          lipo -create target/*-apple-darwin/release/ormia -output target/bundled/ormia
      - run: target/bundled/ormia demo
      - name: Validate the CLAP
        run: |
          gh release download 0.4.1 --repo free-audio/clap-validator --pattern '*${{ matrix.clap_validator }}*' --dir "$RUNNER_TEMP/clap"
          (cd "$RUNNER_TEMP/clap" && cmake -E tar xf ./* && find . -name '*.tar.gz' -exec cmake -E tar xf {} \;)
          "$(find "$RUNNER_TEMP/clap" -type f \( -name clap-validator -o -name clap-validator.exe \))" validate target/bundled/Ormia.clap
      - name: Validate the VST3
        run: |
          gh release download v1.0.3 --repo Tracktion/pluginval --pattern 'pluginval_${{ matrix.name }}.zip' --dir "$RUNNER_TEMP/vst3"
          (cd "$RUNNER_TEMP/vst3" && cmake -E tar xf ./*.zip && chmod +x '${{ matrix.pluginval }}')
          ${{ matrix.wrap }} "$RUNNER_TEMP/vst3/${{ matrix.pluginval }}" --strictness-level 10 --validate "$PWD/target/bundled/Ormia.vst3"
      - name: Pack
        run: |
          cp -R README.md LICENSE CHANGELOG.md docs target/bundled/
          mkdir target/bundled/assets && cp assets/README.md target/bundled/assets/
          cd target/bundled && cmake -E tar cf ../Ormia-${{ matrix.name }}.zip --format=zip .
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.name }}
          path: target/Ormia-${{ matrix.name }}.zip

  draft:
    if: startsWith(github.ref, 'refs/tags/')
    needs: bundle
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.zip --draft --repo "$GITHUB_REPOSITORY" --title "Ormia $GITHUB_REF_NAME" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
