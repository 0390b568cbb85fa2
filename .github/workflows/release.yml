# Builds and tests a tag, publishes that build to npm, and deploys the app. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  # A rehearsal: it builds and tests, and publishes nothing.
  workflow_dispatch:

permissions: {}

concurrency: release

jobs:
  build:
    runs-on: ubuntu-24.04
    # The tests install Chromium and WebKit by Debian's names.
    container:
      image: node:20-bookworm
      options: --init --shm-size=2g
    timeout-minutes: 300
    permissions:
      contents: read
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Check that the tag is the package's version
        if: github.event_name == 'push'
        run: |
          version="v$(node -p 'require("./package.json").version')"
          if [ "$GITHUB_REF_NAME" != "$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and package.json has $version."
            exit 1
          fi

      # With it, the build fetches its own Rust, and the tests their own Firefox.
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none

      - name: Build and test
        run: .ci/run

      # Provenance needs the repository, and npm's site resolves the README's links against it.
      - name: Pack
        run: |
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm pack --ignore-scripts

      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: sotto-*.tgz
          if-no-files-found: error

      - uses: actions/upload-pages-artifact@v4
        with:
          path: www/dist
          retention-days: 7

  # Only this job can publish, and it runs none of the project's dependencies.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    environment: npm
    permissions:
      id-token: write
    steps:
      # Its npm is new enough for trusted publishing.
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false

      - uses: actions/download-artifact@v5
        with:
          name: package

      - name: Publish
        env:
          # Only for the first release: a trusted publisher needs a package that exists.
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          DIST_TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: |
          if [ -n "$NPM_TOKEN" ]; then
            registry="$(npm config get registry)"
            npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          fi
          npm publish ./sotto-*.tgz --provenance --access public --tag "$DIST_TAG"

  deploy:
    if: ${{ !contains(github.ref_name, '-') }}
    needs: publish
    runs-on: ubuntu-24.04
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    permissions:
      pages: write
      id-token: write
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
