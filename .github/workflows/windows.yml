# Builds with both compilers, and tries each build on Windows. This workflow has never been run.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  mingw:
    # The build that is released.
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - run: scripts/install-packages build test
      - run: cmake --preset windows-mingw
      - run: cmake --build --preset windows-mingw --target cordon unit_tests process_tests proxy_tests
      - uses: actions/upload-artifact@v5
        with:
          name: mingw
          path: build/windows/*.exe
          if-no-files-found: error

  msvc:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Build
        shell: cmd
        # vcvars64.bat points VCPKG_ROOT at Visual Studio's own copy, so it is set afterwards.
        run: |
          for /f "delims=" %%i in ('vswhere -latest -property installationPath') do set "STUDIO=%%i"
          call "%STUDIO%\VC\Auxiliary\Build\vcvars64.bat" || exit /b 1
          set "VCPKG_ROOT=%VCPKG_INSTALLATION_ROOT%"
          cmake --preset windows-msvc || exit /b 1
          cmake --build --preset windows-msvc -- -k 0
      - uses: actions/upload-artifact@v5
        with:
          name: msvc
          path: build/msvc/*.exe
          if-no-files-found: error

  test:
    needs: [mingw, msvc]
    # A build that fails does not keep the other from being tried, nor does a step the next.
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        compiler: [mingw, msvc]
    runs-on: windows-2025
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - id: build
        uses: actions/download-artifact@v6
        with:
          name: ${{ matrix.compiler }}
          path: bin
      - name: Prepare
        run: |
          cygpath -aw bin >> "$GITHUB_PATH"
          mkdir reports
      - name: Doctor
        # It fails while no backend is ready, which is so before setup.
        continue-on-error: true
        run: cordon doctor
      - name: Tests
        run: |
          status=0
          for suite in unit proxy process; do
            "${suite}_tests" "--gtest_output=json:reports/$suite.json" || status=1
          done
          exit $status
      - name: Self-test, unelevated
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: cordon selftest --backend unelevated
      - name: Self-test, MXC
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          cordon doctor --json > doctor.json || true
          if jq -e '.backends[] | select(.name == "mxc") | .state != "blocked"' doctor.json; then
            cordon selftest --backend mxc
          else
            echo "::warning::MXC was not tested: doctor finds it blocked on this Windows"
          fi
      - name: Setup
        id: setup
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          cordon setup
          cordon doctor
      - name: Self-test, elevated
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        run: cordon selftest --backend elevated
      - name: Tests, elevated
        if: ${{ !cancelled() && steps.setup.outcome == 'success' }}
        env:
          CORDON_TEST_BACKEND: elevated
        run: process_tests --gtest_output=json:reports/elevated.json
      - name: No test was skipped
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: |
          jq -ers '[.[].testsuites[].testsuite[] | select(.result == "SKIPPED") | .name]
            | ., length == 0' reports/*.json
      - name: Uninstall
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        run: cordon uninstall
      - name: Nothing is left
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        shell: powershell
        run: |
          netsh wfp show filters "file=$env:RUNNER_TEMP\filters.xml"
          $left = @(
            Get-LocalUser | Where-Object Name -like 'cordon-*'
            Get-LocalGroup | Where-Object Name -like 'cordon-*'
            Get-NetFirewallRule | Where-Object DisplayName -like 'cordon-*'
            Get-ChildItem HKLM:\SOFTWARE | Where-Object PSChildName -like 'cordon-*'
            Get-ChildItem $env:ProgramFiles | Where-Object Name -like 'cordon*'
            Select-String -Path "$env:RUNNER_TEMP\filters.xml" -Pattern 'for cordon-'
          )
          $left
          exit $left.Count
